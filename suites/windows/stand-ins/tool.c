/* One of Visual Studio's programs, by its file's name. It hands its arguments to tool.py, which
   runs outside Wine, and prints what that wrote to two files. */
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

static char *utf8(const wchar_t *text) {
    int size = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    char *bytes = malloc(size);
    WideCharToMultiByte(CP_UTF8, 0, text, -1, bytes, size, NULL, NULL);
    return bytes;
}

static void pass_on(const wchar_t *path, FILE *stream) {
    char bytes[1 << 16];
    FILE *file = _wfopen(path, L"rb");
    _setmode(_fileno(stream), _O_BINARY);
    for (size_t count; (count = fread(bytes, 1, sizeof bytes, file));) fwrite(bytes, 1, count, stream);
    fclose(file);
    _wremove(path);
}

int wmain(int count, wchar_t **arguments) {
    wchar_t self[MAX_PATH], folder[MAX_PATH], out[MAX_PATH], err[MAX_PATH];
    GetModuleFileNameW(NULL, self, MAX_PATH);
    GetCurrentDirectoryW(MAX_PATH, folder);
    GetTempFileNameW(L"C:\\windows\\temp", L"out", 0, out);
    GetTempFileNameW(L"C:\\windows\\temp", L"err", 0, err);
    const wchar_t *include = _wgetenv(L"INCLUDE");
    wchar_t temp[MAX_PATH];
    GetLongPathNameW(_wgetenv(L"TEMP"), temp, MAX_PATH);
    const wchar_t *first[] = {self, folder, out, err, include ? include : L"", _wgetenv(L"TEMP"), temp};

    char **command = calloc(count + 9, sizeof *command), **next = command;
    *next++ = SCRIPT;
    for (int i = 0; i < 7; i++) *next++ = utf8(first[i]);
    for (int i = 1; i < count; i++) *next++ = utf8(arguments[i]);
    LONG(WINAPI * spawn)(char **, int wait) =
        (void *)GetProcAddress(GetModuleHandleA("ntdll"), "__wine_unix_spawnvp");
    int status = spawn(command, TRUE);
    pass_on(out, stdout);
    pass_on(err, stderr);
    return status;
}
