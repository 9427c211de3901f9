"""The second half of scripts/wheel: puts the libraries and their licences into the wheel."""

import ctypes
import ctypes.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

# These are compiled in.
HEADER_PACKAGES = (
    "libasmjit-dev libboost-dev libcli11-dev libeigen3-dev libfast-float-dev librandom123-dev "
    "nlohmann-json3-dev"
).split()
# Encodings with large tables that no personal computer writes.
RARE = re.compile(
    r"ibm-(93[03579]|1364|1371|1388|139[09]|16684|964|971|33722|954|5478|5471)_"
    r"|euc-tw|cns-11643|iso-ir-165"
)
NOTICE = """\
odesmith is under the MIT licence. This wheel also holds the Debian packages below, each under
the licence in the file of its name. Their source is that of the Debian source package named.

libSBML and KLU with its helpers are under the LGPL. They are shared libraries in the folder
odesmith.libs, so you may replace each with your own build under the same file name. Of ICU's data,
only the tables of encodings are included.

"""


def output(*command: object, **options: object) -> str:
    return str(subprocess.check_output(list(map(str, command)), text=True, **options))  # type: ignore[call-overload]


def build_small_icu_data(folder: Path) -> None:
    """ICU's data are 30 MB, nearly all for languages. Reading text needs only the encodings."""
    soname = str(ctypes.util.find_library("icudata"))
    version = soname.rpartition(".")[2]
    symbol, package = f"icudt{version}_dat", folder / f"icudt{version}l.dat"
    start = ctypes.addressof(ctypes.c_char.in_dll(ctypes.CDLL(soname), symbol))
    # The symbol has no size, but it fills its mapping.
    ranges = re.findall(r"^(\w+)-(\w+)", Path("/proc/self/maps").read_text(), re.MULTILINE)
    end = next(int(high, 16) for low, high in ranges if int(low, 16) <= start < int(high, 16))
    folder.mkdir()
    package.write_bytes(ctypes.string_at(start, end - start))
    items = output("icupkg", "--list", package).split()
    unwanted = [one for one in items if RARE.match(one) or not one.endswith((".cnv", "alias.icu"))]
    (folder / "unwanted.txt").write_text("\n".join(unwanted) + "\n")
    output("icupkg", "--remove", folder / "unwanted.txt", package)
    output("genccode", "--assembly", "gcc", "--entrypoint", f"icudt{version}", package, cwd=folder)
    source = next(folder.glob("*_dat.[sS]"))
    output("cc", "-shared", "-nostdlib", f"-Wl,-soname,{soname}", "-o", folder / soname, source)


def add_licences(tree: Path) -> None:
    target = next(tree.glob("*.dist-info")) / "licenses" / "bundled"
    target.mkdir(parents=True)
    packages = set(HEADER_PACKAGES)
    for library in (tree / "odesmith.libs").iterdir():
        name = re.sub(r"-[0-9a-f]{8}(?=\.so)", "", library.name)  # auditwheel adds a hash.
        packages.add(output("dpkg-query", "--search", f"*/{name}*").partition(":")[0])
    for package in packages:
        text = Path("/usr/share/doc", package, "copyright").read_text()
        (target / f"{package}.txt").write_text(text)
        for common in Path("/usr/share/common-licenses").iterdir():
            if str(common) in text:
                shutil.copy(common, target)
    form = "${Package}: ${source:Package} ${source:Version}\n"
    sources = output("dpkg-query", "--show", "--showformat", form, *sorted(packages))
    (target / "NOTICE").write_text(NOTICE + sources)


def main(work: Path, folder: Path) -> None:
    build_small_icu_data(work / "data")
    # auditwheel takes each library from where the loader would.
    environment = os.environ | {"LD_LIBRARY_PATH": str(work / "data")}
    built = next((work / "built").glob("*.whl"))
    output(
        "auditwheel", "repair", "--strip", "--wheel-dir", work / "repaired", built, env=environment
    )
    output("wheel", "unpack", "--dest", work / "unpacked", next((work / "repaired").glob("*.whl")))
    tree = next((work / "unpacked").iterdir())
    add_licences(tree)
    folder.mkdir(parents=True, exist_ok=True)
    output("wheel", "pack", "--dest-dir", work / "repaired", tree)
    packed = next((work / "repaired").glob("*.whl"))
    output("advzip", "--recompress", "--shrink-normal", packed)  # A twentieth smaller than by zlib.
    print(shutil.copy(packed, folder))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
