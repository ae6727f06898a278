"""A quick first look at a merge, which spares most of a large tree the full test."""

import numpy as np

from ..jit import vector_kernel
from .valley import valley_z

_MAX_SAMPLE = 256


@vector_kernel
def quick_z(points: np.ndarray, order: np.ndarray, start: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The valley's z-score on the line between the two means, each cell left out of its own, with no floor on depth.

    `start` and `size` are `(merges, 2)`: where each child's cells lie in `order`.
    """
    d = points.shape[1]
    z = np.zeros(len(start))
    position = np.zeros(2 * _MAX_SAMPLE)
    for merge in range(len(start)):
        # A stride through the leaf order covers a branch evenly.
        first_stride, second_stride = (size[merge, 0] - 1) // _MAX_SAMPLE + 1, (size[merge, 1] - 1) // _MAX_SAMPLE + 1
        n_first, n_second = size[merge, 0] // first_stride, size[merge, 1] // second_stride
        if n_first < 2 or n_second < 2:
            continue
        mean = np.zeros((2, d))
        for side in range(2):
            n, stride = (n_second, second_stride) if side else (n_first, first_stride)
            for i in range(n):
                cell, part = order[start[merge, side] + i * stride], 1 / n
                for k in range(d):
                    mean[side, k] += part * points[cell, k]

        first_centre = second_centre = 0.0
        for side in range(2):
            n, stride = (n_second, second_stride) if side else (n_first, first_stride)
            for i in range(n):
                cell = order[start[merge, side] + i * stride]
                to_own = to_other = 0.0
                for k in range(d):
                    own, other = points[cell, k] - mean[side, k], points[cell, k] - mean[1 - side, k]
                    to_own += own * own
                    to_other += other * other
                margin = to_other - to_own * n * n / ((n - 1) * (n - 1))
                if side:
                    position[n_first + i] = margin
                    second_centre += margin / n
                else:
                    position[i] = -margin
                    first_centre -= margin / n
        if second_centre > first_centre:
            for i in range(n_first + n_second):
                position[i] = (position[i] - first_centre) / (second_centre - first_centre)
            z[merge] = valley_z(position[: n_first + n_second], n_first, first_stride / second_stride, 1.0, np.inf)
    return z
