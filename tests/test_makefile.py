"""How make installs torch. PyTorch's index is played by a folder that holds nothing but one build of it."""

import os
import re
import shlex
import subprocess
import sys
import zipfile

import pytest

from tests.support import ROOT


def planned_installs(*variables):
    command = ["make", "--dry-run", "--always-make", "quick", f"RUN={sys.executable} -m", *variables]
    unaffected = os.environ | {"MAKEFLAGS": ""}  # by the variables of a make that is running these tests
    lines = subprocess.check_output(command, cwd=ROOT, env=unaffected, encoding="utf-8").splitlines()
    return [shlex.split(line) for line in lines if " pip install " in line]


def test_by_default_no_other_index_is_named():
    (install,) = planned_installs()
    assert "--index-url" not in install


@pytest.mark.slow
def test_only_torch_comes_from_the_index_of_the_named_build(tmp_path):
    (pin,) = re.findall(r"^torch==(\S+)", (ROOT / "requirements.txt").read_text(encoding="utf-8"), re.M)
    page, name = tmp_path / "cu126/torch", f"torch-{pin}+cu126"
    page.mkdir(parents=True)
    with zipfile.ZipFile(page / f"{name}-py3-none-any.whl", "w") as wheel:
        metadata = f"Metadata-Version: 2.1\nName: torch\nVersion: {pin}+cu126\nRequires-Dist: jinja2<1\n"
        wheel.writestr(f"{name}.dist-info/METADATA", metadata)
        wheel.writestr(f"{name}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
    (page / "index.html").write_text(f'<a href="{name}-py3-none-any.whl">torch</a>', encoding="utf-8")

    torch, rest = planned_installs("TORCH=cu126", f"TORCH_INDEX={tmp_path.as_uri()}")
    alone = {"PIP_CONFIG_FILE": os.devnull, "PIP_DISABLE_PIP_VERSION_CHECK": "1", "HOME": str(tmp_path)}
    report = subprocess.check_output([*torch, "--dry-run"], cwd=ROOT, env=alone, encoding="utf-8")
    assert report.splitlines()[-1] == f"Would install {name}"
    assert "--index-url" not in rest and "requirements.txt" in rest
