"""onnxruntime on a Jetson: its power modes, and its GPU."""

import onnxruntime
import pytest

from doorface.errors import DoorfaceError
from doorface.service.check.finding import Level
from doorface.service.check.runtime import check_runtime
from doorface.vision import network

CUDA = "CUDAExecutionProvider"


def test_a_jetson_with_cores_switched_off_is_told_the_power_mode(monkeypatch, tmp_path):
    monkeypatch.setattr(network, "CORES", tmp_path)
    monkeypatch.setattr(network, "JETSON_RELEASE", tmp_path / "nv_tegra_release")
    (tmp_path / "present").write_text("0-5\n")
    (tmp_path / "online").write_text("0-3\n")
    assert network.load_onnxruntime() is onnxruntime
    network.JETSON_RELEASE.touch()
    with pytest.raises(DoorfaceError, match=r"only 0-3 of 0-5 .* nvpmodel -m"):
        network.Network(b"")
    (tmp_path / "online").write_text("0-5\n")
    assert network.load_onnxruntime() is onnxruntime


@pytest.mark.parametrize(
    ("gpu", "level", "text"),
    [
        ("absent", Level.OK, "with CPUExecutionProvider"),
        ("working", Level.OK, f"with {CUDA}"),
        ("dropped", Level.WARNING, f"with CPUExecutionProvider, since {CUDA} does not start"),
        ("raising", Level.WARNING, f"with CPUExecutionProvider, since {CUDA} does not start"),
    ],
)
def test_check_shows_the_provider_that_really_runs(monkeypatch, gpu, level, text):
    class Session(onnxruntime.InferenceSession):
        def __init__(self, *arguments, providers, **options):
            if CUDA in providers and gpu == "raising":
                raise RuntimeError("CUDA failure 35")
            super().__init__(*arguments, providers=[network.CPU], **options)
            self.get_providers = lambda: providers if gpu == "working" else [network.CPU]

    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    if gpu != "absent":
        monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["TensorrtExecutionProvider", CUDA])
    [finding] = check_runtime()
    assert finding.level is level and text in finding.text
