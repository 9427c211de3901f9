"""Reads values back from a plot, as a person would from its axes."""

import base64
import io
import re
from xml.etree import ElementTree

import numpy as np
from PIL import Image

LEFT, WIDTH = 92, 560
GREY = (200, 200, 200)


class Picture:
    def __init__(self, source):
        self.source = source if isinstance(source, str) else source.read_text()
        self.root = ElementTree.fromstring(self.source)
        self.texts = [one.text for one in self.root.findall(".//{*}text")]
        addresses = re.findall(r'"data:image/png;base64,([^"]*)"', self.source)
        self.images = [
            np.array(Image.open(io.BytesIO(base64.b64decode(one))).convert("RGB"))
            for one in addresses
        ]

    def shares(self, which=0):
        """Where each pixel of a heat map lies on the last colour bar, from 0 to 1; NaN for grey."""
        bar = self.images[-1][::-1, 0].astype(int)
        colours, places = np.unique(self.images[which].reshape(-1, 3), axis=0, return_inverse=True)
        found = [
            np.nan if tuple(c) == GREY else np.abs(bar - c).sum(axis=1).argmin() / len(bar)
            for c in colours
        ]
        return np.array(found)[places].reshape(self.images[which].shape[:2])

    def height(self, y):
        """The value at a height in the first panel, whose axis is linear."""
        ticks = self.root.findall("{*}text[@text-anchor='end']")
        (a, low), (b, high) = [
            (float(one.get("y")) - 4, float(one.text.replace("−", "-")))
            for one in ticks
            if float(one.get("x")) == LEFT - 8
        ][:2]
        return low + (y - a) / (b - a) * (high - low)

    def curves(self):
        """Those of the first picture, each as pieces of (share of the width, value)."""
        paths = [one.get("d") for one in self.root.findall("{*}path[@stroke-width='1.8']")]
        return [
            [
                [
                    ((float(x) - LEFT) / WIDTH, self.height(float(y)))
                    for x, y in (point.split() for point in piece.split("L"))
                ]
                for piece in path.split("M")[1:]
            ]
            for path in paths
            if "h" not in path
        ]
