"""Write the bundled data sets. Needs R with kernlab, and pip to download the ISLP wheel."""

import csv
import gzip
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

DATA = Path(__file__).resolve().parent.parent / "src" / "separatrix" / "datasets" / "data"


def spam() -> str:
    program = 'data(spam, package="kernlab"); write.csv(spam, stdout(), row.names=FALSE)'
    return subprocess.check_output(["Rscript", "-e", program], text=True)


def default() -> str:
    with tempfile.TemporaryDirectory() as folder:
        download = ["pip", "download", "--quiet", "--no-deps", "--dest", folder, "ISLP"]
        subprocess.check_call([sys.executable, "-m", *download])
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            return wheel.read("ISLP/data/Default.csv").decode()


def write(name: str, text: str) -> None:
    plain = "".join(",".join(row) + "\n" for row in csv.reader(text.splitlines()))
    (DATA / f"{name}.csv.gz").write_bytes(gzip.compress(plain.encode(), mtime=0))


if __name__ == "__main__":
    write("spam", spam())
    write("default", default())
