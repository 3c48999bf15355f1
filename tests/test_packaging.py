"""What is installed, and what it imports."""

import os
import subprocess
import sys

import pytest

from doorface_trainer.demo.samples import write_video
from drawn import ANNA, KEPT, face
from support import CHECKOUT, assert_refused, command, events_of, program, story, succeeded

NAMED = [("recognized", "carl"), ("left", "carl")]
IMPORT_EVERYTHING = """
import importlib, os, pkgutil, sys

class Watch:
    def find_spec(self, name, *_):
        if name == "onnxruntime":
            print("telemetry off:", os.environ["ORT_DISABLE_TELEMETRY"])

sys.meta_path.insert(0, Watch())
package = importlib.import_module(sys.argv[1])
for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
importlib.import_module("doorface.vision.network").load_onnxruntime()
print(*sys.modules)
"""


def import_everything(package):
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    return succeeded(command("python", "-c", IMPORT_EVERYTHING, package, env=environment)).stdout


@pytest.mark.parametrize("package", ["doorface", "doorface_trainer"])
def test_telemetry_is_off_before_onnxruntime_is_imported(package):
    assert import_everything(package).splitlines()[0] == "telemetry off: 1"


def test_the_device_imports_nothing_of_the_trainer():
    assert not {"doorface_trainer", "sklearn", "onnx", "PIL"} & set(import_everything("doorface").split())


def test_the_command_line_starts_without_opencv_onnxruntime_or_fcntl():
    code = "import sys, doorface.cli; print(*sys.modules)"
    assert not {"cv2", "onnxruntime", "numpy"} & set(succeeded(command("python", "-c", code)).stdout.split())
    assert "replay" in without(("cv2", "onnxruntime", "fcntl"), "--help")


def without(modules, *arguments):
    """Runs `doorface` as on a system that lacks these modules."""
    code = f"import sys; sys.modules.update(dict.fromkeys({modules})); from doorface.cli import main; main()"
    return succeeded(command("python", "-c", code, *arguments)).stdout


def test_replay_and_info_need_nothing_that_windows_lacks(tmp_path):
    visit = write_video(tmp_path / "visit.mp4", [face(ANNA)] * 30)
    posix = ("fcntl", "resource", "pwd", "grp", "termios")
    assert "gupta" in without(posix, "info", KEPT)
    assert '"left"' in without(posix, "replay", "--bundle", KEPT, visit)


@pytest.fixture(params=["wheel", "git"])
def origin(request, tmp_path):
    if request.param == "wheel":
        succeeded(command("python", "-m", "build", "--outdir", tmp_path, CHECKOUT))
        return next(tmp_path.glob("*.whl")).as_uri()
    if subprocess.run([program("git"), "-C", CHECKOUT, "rev-parse", "HEAD"], capture_output=True).returncode:
        pytest.skip("needs a git checkout")
    return f"git+file://localhost{CHECKOUT}"


def test_an_installed_copy_works_outside_the_checkout(origin, people, weights, bundle_file, carl_visit, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)

    def installed(*arguments):
        return command(*arguments, folder=tmp_path / "venv" / "bin", cwd=tmp_path)

    succeeded(installed("pip", "install", "--no-compile", f"doorface @ {origin}"))
    assert "No module named 'sklearn'" in installed("python", "-c", "import sklearn").stderr
    assert_refused(installed("doorface-train", "build", people, "-o", "home.doorface"), 'pip install ".[trainer]"')
    assert story(events_of(installed("doorface", "replay", "--bundle", bundle_file, carl_visit))) == NAMED

    succeeded(installed("pip", "install", "--no-compile", f"doorface[trainer] @ {origin}"))
    succeeded(installed("doorface-train", "build", people, "-o", "home.doorface", "--weights", weights))
    assert story(events_of(installed("doorface", "replay", "--bundle", "home.doorface", carl_visit))) == NAMED
    succeeded(installed("doorface-train", "build", people, "-o", "classic.doorface", "--profile", "classic"))
    assert story(events_of(installed("doorface", "replay", "--bundle", "classic.doorface", carl_visit))) == NAMED
    assert_refused(installed("doorface-train", "demo"), 'pip install ".[demo]"')
