import os
import re
import shutil

import cv2
import numpy as np
import pytest
from hypothesis import settings

from doorface.bundle.archive import read_bundle
from doorface.vision.profiles import load_profile
from doorface_trainer.demo import samples
from doorface_trainer.networks.weights import NETWORKS, WeightsUnavailableError, published
from measure.study import Study
from support import SHARED, command, shared, succeeded

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
cv2.setNumThreads(1)

# CI can install or fetch everything else.
EXPECTED_SKIP = re.compile("this machine does not allow|only root can|needs a git checkout|machine was too slow")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") and not EXPECTED_SKIP.search(str(report.longrepr)):
        report.outcome, report.longrepr = "failed", f"no such skip is expected in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Builds keep faces in a cache, and the console keeps doors and keys. Neither must outlive the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def weights(tmp_path_factory):
    """A folder with the two networks. Without the shared folder, they are fetched as the product fetches them."""
    if (SHARED / "weights").is_dir():
        return SHARED / "weights"
    folder = tmp_path_factory.mktemp("weights")
    for network in NETWORKS.values():
        try:
            (folder / network.filename).write_bytes(published(network, None))
        except WeightsUnavailableError:
            pytest.skip(f"needs {network.filename}, which could not be downloaded from huggingface.co")
    return folder


@pytest.fixture(scope="session")
def study(weights):
    return Study(shared("data"), weights)


@pytest.fixture(scope="session")
def carphone():
    return samples.carphone_frames()


@pytest.fixture(scope="session")
def people(tmp_path_factory, carphone):
    """Carl from a video, and Olga from three photos."""
    folder = tmp_path_factory.mktemp("people")
    samples.write_video(folder / "carl" / "clip.mp4", carphone[:60])
    (folder / "Olga Ö").mkdir()
    for photo in samples.orl_photos(10)[:3]:
        shutil.copy(photo, folder / "Olga Ö")
    return folder


@pytest.fixture(scope="session")
def carl_visit(tmp_path_factory, carphone):
    """One picture of Carl that sways for 2 s. It is recognised, and must never be authenticated."""
    size = carphone[70].shape[1::-1]
    shifts = [np.array([[1, 0, 6 * np.sin(step / 9)], [0, 1, 3 * np.sin(step / 14)]]) for step in range(60)]
    frames = [cv2.warpAffine(carphone[70], shift, size, borderMode=cv2.BORDER_REPLICATE) for shift in shifts]
    return samples.write_video(tmp_path_factory.mktemp("visits") / "carl.mp4", frames)


@pytest.fixture(scope="session")
def stranger_visit(tmp_path_factory):
    walk = samples.walk_past(samples.orl_photos(1)[0])
    return samples.write_video(tmp_path_factory.mktemp("visits") / "stranger.mp4", walk)


@pytest.fixture(scope="session")
def bundle_file(tmp_path_factory, people, weights):
    path = tmp_path_factory.mktemp("bundle") / "home.doorface"
    succeeded(command("doorface-train", "build", people, "-o", path, "--weights", weights))
    return path


@pytest.fixture(scope="session")
def bundle(bundle_file):
    return read_bundle(bundle_file)


@pytest.fixture(scope="session")
def learned(bundle):
    return load_profile(bundle.profile, bundle.models)
