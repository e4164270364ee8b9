"""Where to draw the nodes of a graph. Nothing but pictures depends on it."""

import math

import numpy as np

from alifekit.core.state import Array

_FEW, _PIVOTS, _ROUNDS = 600, 30, 80


def unfolded(arcs: Array, count: int) -> Array:
    """Points `(2, count)` whose distances are like those along the sorted `(2, arcs)`.

    It scales the distances from a few pivots (Brandes and Pich, 2007). In a small graph all nodes
    are pivots, and stress majorisation follows (Gansner, Koren and North, 2005).
    """
    rng, firsts = np.random.default_rng(0), arcs[0].searchsorted(np.arange(count + 1))
    pivots = np.arange(count) if count <= _FEW else rng.choice(count, _PIVOTS, replace=False)
    steps = np.array([_steps_from(pivot, firsts, arcs[1]) for pivot in pivots], float)
    steps[steps < 0] = steps.max() + 1
    squares = steps**2 - (steps**2).mean(axis=0)
    _, sizes, axes = np.linalg.svd(squares - squares.mean(axis=1)[:, None], full_matrices=False)
    points: Array = np.resize(axes[:2] * np.sqrt(sizes[:2, None]), (2, count))
    points += rng.normal(0, 0.02 * (points.std() or 1), points.shape)  # Twins would coincide.
    if 1 < count <= _FEW:
        weights = np.where(steps > 0, np.maximum(steps, 1) ** -2, 0)
        for _ in range(_ROUNDS):
            offsets = points[:, :, None] - points[:, None]
            wanted = points[:, None] + offsets * (steps / np.hypot(*offsets).clip(1e-9))
            points = (points + (wanted * weights).sum(axis=2) / weights.sum(axis=1)) / 2
    return points


def _steps_from(start: int, firsts: Array, ends: Array) -> Array:
    steps, ring, distance = np.full(len(firsts) - 1, -1), np.array([start]), 0
    while len(ring):
        steps[ring], distance = distance, distance + 1
        sizes = firsts[ring + 1] - firsts[ring]
        beside = ends[(firsts[ring + 1] - sizes.cumsum()).repeat(sizes) + np.arange(sizes.sum())]
        ring = np.unique(beside[steps[beside] < 0])
    return steps


def spaced(points: Array) -> Array:
    """Nearly the same picture on whole coordinates, with no two points on one square."""
    count, spans = points.shape[1], np.ptp(points, axis=1)
    scale = 2.5 * math.sqrt(count) / (math.sqrt(spans[0] * spans[1]) or spans.max() or 1)
    scale = min(scale, 2 * count / (spans.max() or 1))
    points = (points - points.min(axis=1, keepdims=True)) * scale
    sides = (spans * scale).astype(int) + 1
    while sides.prod() < count:
        sides += 1
    found, boxes = np.zeros((2, count)), [(np.arange(count), np.zeros(2, int), sides)]
    while boxes:  # Each is halved, and those that do not fit in their own half go to the other.
        inside, low, high = boxes.pop()
        if len(inside) == 1:
            found[:, inside[0]] = points[:, inside[0]].astype(int).clip(low, high - 1)
        elif len(inside):
            axis = int((high - low).argmax())
            cut, breadth = (low[axis] + high[axis]) // 2, (high - low)[1 - axis]
            inside = inside[points[axis, inside].argsort(kind="stable")]
            fewest, most = len(inside) - (high[axis] - cut) * breadth, (cut - low[axis]) * breadth
            before = min(max(np.count_nonzero(points[axis, inside] < cut), fewest), most)
            along = np.arange(2) == axis
            boxes.append((inside[:before], low, np.where(along, cut, high)))
            boxes.append((inside[before:], np.where(along, cut, low), high))
    return found
