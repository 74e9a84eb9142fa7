"""Prints the workspace's packages that cannot be built without libclang."""

import json
import subprocess

command = ["cargo", "metadata", "--no-deps", "--format-version=1"]
for package in json.loads(subprocess.check_output(command))["packages"]:
    if any("bindgen" in dependency["features"] for dependency in package["dependencies"]):
        print(package["name"])
