"""Check for a Java that Spark can run on. Standard library only, so it runs before an install."""

import os
import re
import shutil
import subprocess
import sys

OLDEST = 17
ADVICE = (
    f"Install Java {OLDEST} or newer (Debian and Ubuntu: apt install openjdk-17-jre-headless; "
    "macOS: brew install openjdk@17), and put it on PATH or set JAVA_HOME."
)


def java_problem() -> str | None:
    """What is wrong with the Java that Spark would use, and the fix; None if nothing is."""
    home = os.environ.get("JAVA_HOME")
    java = shutil.which(os.path.join(home, "bin", "java") if home else "java")
    if java is None:
        where = f"JAVA_HOME is {home}, which has no bin/java" if home else "Java was not found"
        return f"{where}. {ADVICE}"
    report = subprocess.run([java, "-version"], capture_output=True, text=True, check=False)
    version = re.search(r'version "(?:1\.)?(\d+)', report.stderr + report.stdout)
    if version is None:
        return f"{java} does not run. {ADVICE}"
    if int(version[1]) < OLDEST:
        return f"{java} is Java {version[1]}, which is too old. {ADVICE}"
    return None


if __name__ == "__main__":
    sys.exit(java_problem())
