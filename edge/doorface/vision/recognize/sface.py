"""SFace (Zhong et al. 2021): an aligned face as 128 numbers."""

import numpy as np

from doorface.vision.model.arrays import Floats
from doorface.vision.model.manifold import unit
from doorface.vision.model.view import View
from doorface.vision.network import Network


class SFace:
    def __init__(self, graph: bytes) -> None:
        self._network = Network(graph, accelerated=True)

    def extract(self, view: View) -> Floats:
        rgb_planes = view.pixels[:, :, ::-1].transpose(2, 0, 1)
        return unit(self._network.run(rgb_planes[np.newaxis].astype(np.float32, order="C"))[0][0])
