#!/usr/bin/env python3
"""Does the work of Visual Studio's programs with clang and lld, on paths as Wine spells them."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

DRIVES = {"c": os.environ["WINEPREFIX"] + "/drive_c", "z": ""}
# nvcc reads the target from it.
BANNER = b"Microsoft (R) C/C++ Optimizing Compiler Version 19.39.0 for x64\r\n"
INSTALLATION = r"""installationName: VisualStudio/17.9.0
installationPath: C:\Program Files\Microsoft Visual Studio\2022\Community
installationVersion: 17.9.0.0
"""


def to_linux(argument: str) -> str:
    drive = re.search(r"([CcZz]):[\\/]", argument)
    if drive:
        argument = argument[: drive.start()] + DRIVES[drive[1].lower()] + "/" + argument[drive.end() :]
    return argument if argument[1:2] == "D" else re.sub(r"[\\/]+", "/", argument)


def as_cl_marks_it(marker: re.Match[bytes]) -> bytes:
    path = marker[2].decode("unicode_escape").encode("latin-1")
    own_drive = DRIVES["c"].encode()
    path = path.replace(own_drive, b"C:") if path.startswith(own_drive) else re.sub(b"^/", b"Z:/", path)
    return b'#line %s "%s"' % (marker[1], path.replace(b"/", b"\\\\"))


def expanded(arguments: list[str], translate: Callable[[str], str]) -> list[str]:
    words = []
    for argument in map(translate, arguments):
        if argument.startswith("@"):
            text = Path(argument[1:]).read_text(encoding="utf-8-sig")
            words += map(translate, shlex.split(text.replace("\\", "/")))
        else:
            words.append(argument)
    return words


def cl(arguments: list[str], include: str) -> list[str]:
    # clang's preprocessor is always the conforming one, and does not say so.
    conforming = any(word[1:] == "Zc:preprocessor" for word in arguments)
    command = ["clang", "--driver-mode=cl", "-fms-compatibility-version=19.39", "-w", "/GS-", "/Zl"]
    command += ["/Zc:threadSafeInit-", "-U__clang__", f"-D_MSVC_TRADITIONAL={int(not conforming)}"]
    # cl.exe keeps a static variable that is placed in a section, as nvcc's start-up hook is.
    if any(word.endswith(".cudafe1.cpp") for word in arguments):
        command += ["-Dallocate(name)=allocate(name)) __attribute__((used)) __declspec("]
    command += [f"/imsvc{to_linux(folder)}" for folder in include.split(";") if folder]
    # A source's absolute path would read as an option.
    sources = [word for word in arguments if word.startswith("/") and Path(word).is_file()]
    return command + [word for word in arguments if word not in sources] + ["--", *sources]


def main() -> int:
    program, folder, out, err, include, short_temp, temp, *given = sys.argv[1:]
    os.chdir(to_linux(folder))
    # Only Wine knows the short names of folders.
    short_temp, temp = to_linux(short_temp), to_linux(temp)
    arguments = expanded(given, lambda word: to_linux(word).replace(short_temp, temp))
    command = {
        "cl": cl(arguments, include),
        "lib": ["lld-link", "/lib", *arguments],
        "link": ["lld-link", f"/libpath:{DRIVES['c']}/lib", *arguments],
        "vswhere": ["printf", "%s", INSTALLATION],
    }[Path(to_linux(program)).stem]
    done = subprocess.run(command, capture_output=True, check=False)
    text = re.sub(rb'(?m)^#(?:line)? (\d+) "([^<].*)".*$', as_cl_marks_it, done.stdout)
    text = re.sub(rb'(?m)^#(?:line)? \d+ "<.*$', b"", text)
    Path(to_linux(out)).write_bytes(text.replace(b"\n", b"\r\n"))
    is_quiet = any(word[1:].lower() == "nologo" for word in arguments)
    Path(to_linux(err)).write_bytes((b"" if is_quiet else BANNER) + done.stderr)
    return done.returncode


sys.exit(main())
