"""Windows and pads by the letter of ONNX's specification, one element at a time.

Arrays here are one plane, without batch and channel axes. NaN marks a value that the
specification leaves open, and None a case that it does not allow.
"""

import math

import numpy as np


def _halves(total, auto_pad):
    small = total // 2
    return (small, total - small) if auto_pad == "SAME_UPPER" else (total - small, small)


def _axis_attributes(attrs, axis):
    rank = len(attrs["kernel_shape"])
    pads = attrs.get("pads", [0] * 2 * rank)
    names = ("kernel_shape", "strides", "dilations")
    return *(attrs[name][axis] for name in names), pads[axis], pads[rank + axis]


def _axis_windows(size, attrs, axis):
    """The positions that each window touches, and the end of the padding."""
    kernel, stride, dilation, before, after = _axis_attributes(attrs, axis)
    extent = (kernel - 1) * dilation + 1
    if attrs.get("auto_pad", "").startswith("SAME"):
        total = (math.ceil(size / stride) - 1) * stride + extent - size
        before, after = _halves(max(total, 0), attrs["auto_pad"])
    rounded = math.ceil if attrs.get("ceil_mode") else math.floor
    count = rounded((size + before + after - extent) / stride) + 1
    starts = [index * stride - before for index in range(count)]
    if attrs.get("ceil_mode") and starts and starts[-1] >= size:
        starts.pop()
    return [range(start, start + extent, dilation) for start in starts], size + after


def forward(op, x, attrs, weights=None):
    """The outputs of a pool or Conv. MaxPool's include its indices."""
    axes = [_axis_windows(size, attrs, axis) for axis, size in enumerate(x.shape)]
    shape = [len(windows) for windows, _ in axes]
    if 0 in shape:
        return None
    y, indices = np.full(shape, np.nan), np.full(shape, np.nan)
    for at in np.ndindex(*shape):
        real, padded = {}, 0
        for tap in np.ndindex(*attrs["kernel_shape"]):
            position = tuple(windows[i][k] for (windows, _), i, k in zip(axes, at, tap))
            padded += all(p < end for p, (_, end) in zip(position, axes))
            if all(0 <= p < size for p, size in zip(position, x.shape)):
                real[position] = float(x[position]) * (1 if weights is None else weights[tap])
        if op == "Conv":
            y[at] = sum(real.values())
        elif op == "LpPool":
            y[at] = sum(abs(value) ** attrs["p"] for value in real.values()) ** (1 / attrs["p"])
        elif op == "AveragePool" and (count := padded if attrs["count_include_pad"] else len(real)):
            y[at] = sum(real.values()) / count
        elif op == "MaxPool" and real:
            first = max(real, key=real.get)
            order = "F" if attrs.get("storage_order") else "C"
            y[at], indices[at] = real[first], np.ravel_multi_index(first, x.shape, order=order)
    return [y, indices] if op == "MaxPool" else [y]


def transposed(x, attrs, weights, bias):
    fronts, shape = [], []
    for axis, size in enumerate(x.shape):
        kernel, stride, dilation, before, after = _axis_attributes(attrs, axis)
        full = stride * (size - 1) + attrs["output_padding"][axis] + (kernel - 1) * dilation + 1
        wanted = full - before - after
        if "output_shape" in attrs or attrs.get("auto_pad", "").startswith("SAME"):
            wanted = attrs["output_shape"][axis] if "output_shape" in attrs else size * stride
            before, _ = _halves(max(full - wanted, 0), attrs.get("auto_pad"))
        fronts.append(before)
        shape.append(wanted)
    if min(shape) < 1:
        return None
    y = np.full(shape, float(bias))
    for at in np.ndindex(*x.shape):
        for tap in np.ndindex(*weights.shape):
            steps = zip(at, attrs["strides"], tap, attrs["dilations"], fronts)
            position = tuple(i * s + k * d - front for i, s, k, d, front in steps)
            if all(0 <= p < size for p, size in zip(position, shape)):
                y[position] += x[at] * weights[tap]
    return [y]


def padded_row(row, before, after, mode, fill):
    if len(row) + before + after < 0:
        return None
    if mode == "constant":
        return [row[i] if 0 <= i < len(row) else fill for i in range(-before, len(row) + after)]
    kept = list(row[max(-before, 0) : max(len(row) + min(after, 0), 0)])
    if not kept:
        return None
    cycle = kept + kept[-2:0:-1] if mode == "reflect" else kept
    positions = range(-max(before, 0), len(kept) + max(after, 0))
    if mode == "edge":
        return [kept[min(max(i, 0), len(kept) - 1)] for i in positions]
    return [cycle[i % len(cycle)] for i in positions]
