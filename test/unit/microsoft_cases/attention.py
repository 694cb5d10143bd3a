import numpy as np

from . import Case

LOWEST = float(np.finfo(np.float32).min)


def _caches(r, pairs):
    angles = r.floats(24, pairs)
    return np.cos(angles), np.sin(angles)


def rotary(r):
    batch, time, heads, pairs = r.size(), r.size(), r.size(), r.size()
    width = 2 * pairs + r.one_of(0, 2)
    is_told = width != 2 * pairs or r.maybe(True)
    x = r.one_of(r.floats(batch, time, heads * width), r.floats(batch, heads, time, width))
    ids = r.ints(0, 9, *r.one_of((), (1,), (batch, time)), dtype=np.int64)
    return Case(
        "RotaryEmbedding",
        [x, ids, *_caches(r, pairs)],
        weights=(2, 3),
        interleaved=r.maybe(1),
        num_heads=is_told and heads,
        rotary_embedding_dim=is_told and 2 * pairs,
    )


def _padding(r, batch, queries, keys, *others):
    """Masks in each form. Those that may hide a whole row go with a large fill."""
    forms = [None, r.ints(1, keys, batch), r.ints(0, 1, batch, keys)]
    mask = r.one_of(*forms, r.ints(0, 1, batch, queries, keys), *others)
    if mask is not None and mask.ndim > 1:
        fill = r.one_of(None, -3.0, -1e30, LOWEST)
        mask[..., 0] |= fill is None
        return mask, fill
    return mask, r.maybe(-3.0)


def _score_bias(r, batch, heads, queries, keys):
    return r.maybe(r.floats(r.one_of(1, batch), r.one_of(1, heads), queries, keys))


def multi_head(r):
    batch, queries, heads, width, value_width = r.size(), r.size(), r.size(), r.size(), r.size()
    new, cached = r.one_of(queries, r.size()), r.maybe(r.size(0))
    past, results = [None, None], r.one_of(1, 3, 4)
    k, v = r.floats(batch, new, heads * width), r.floats(batch, new, heads * value_width)
    bias = r.maybe(r.floats(heads * (2 * width + value_width)))
    if cached is not None:
        v, bias, results = r.floats(*k.shape), r.maybe(r.floats(3 * heads * width)), 3
        past = r.floats(2, batch, heads, cached, width)
    elif r.maybe(True):
        (k, v), results = r.floats(2, batch, heads, new, width), 1
        bias = r.maybe(r.floats(3 * heads * width))
    keys = new + (cached or 0)
    mask, fill = _padding(r, batch, queries, keys, r.ints(1, keys, 3 * batch + 2))
    q = r.floats(batch, queries, heads * width)
    return Case(
        "MultiHeadAttention",
        [q, k, v, bias, mask, _score_bias(r, batch, heads, queries, keys), *past],
        results,
        weights=(3,),
        num_heads=heads,
        unidirectional=r.maybe(1),
        scale=r.one_of(None, 0.0, 0.4),
        mask_filter_value=fill,
    )


def packed(r):
    batch, time, heads, width, hidden = (r.size() for _ in range(5))
    cached = r.maybe(r.size(0))
    past = None if cached is None else r.floats(2, batch, heads, cached, width)
    sizes = r.maybe([heads * width, heads * width, heads * r.size()]) if past is None else None
    columns, keys = sum(sizes or [3 * heads * width]), time + (cached or 0)
    ends_and_starts = np.concatenate(
        [r.ints(keys // 2 + 1, keys, batch), r.ints(0, keys // 2, batch)]
    )
    mask, fill = _padding(r, batch, time, keys, ends_and_starts)
    projection = [r.floats(batch, time, hidden), r.floats(hidden, columns), r.floats(columns)]
    return Case(
        "Attention",
        [
            *projection,
            mask,
            past,
            _score_bias(r, batch, heads, time, keys) if past is None else None,
        ],
        1 if past is None else 2,
        weights=(1, 2),
        num_heads=heads,
        qkv_hidden_sizes=sizes,
        unidirectional=r.maybe(1),
        scale=r.maybe(0.4),
        mask_filter_value=-3.0 if mask is ends_and_starts else fill,
    )


def grouped(r):
    shared, width = r.size(1, 2), r.one_of(16, 32)
    heads, batch, time, valid = shared * r.size(1, 3), r.size(), r.size(), None
    step = r.one_of("prompt", "token", "chunk", "padded chunk")
    if step == "prompt":
        lengths, total = r.ints(1, time, batch), time
    elif step == "padded chunk":
        valid = r.ints(1, time, batch)
        lengths = valid + r.ints(0, 4, batch)
        total = int((lengths - valid).max()) + time
    else:
        batch, time = (batch, 1) if step == "token" else (1, time)
        lengths = r.ints(1, 5, batch) + time
        total = int(lengths.max())
    room = r.one_of(total - time, total + 2)
    past = list(r.floats(2, batch, shared, room, width))
    if step == "prompt" and r.maybe(True):
        past = [None, None]
    parts = [r.floats(batch, time, count * width) for count in (heads, shared, shared)]
    qkv = r.one_of(parts, [np.concatenate(parts, 2), None, None])
    weights = (7, 8, 11)
    if step in ("token", "chunk") and r.size() == 1:  # It reads the cache of another layer.
        qkv, weights = [parts[0], parts[1][:, :0], parts[2][:, :0]], (1, 2, *weights)
        past = list(r.floats(2, batch, shared, total, width))
    rotates, causal = r.maybe(1), r.one_of(1, 1, 1, 0) if valid is None else 1
    caches = _caches(r, r.one_of(8, width // 2)) if rotates else [None, None]
    ids = rotates and r.maybe(r.ints(0, 9, batch, time, dtype=np.int64))
    plain = r.maybe(True)
    extras = [_score_bias(r, batch, heads, time, total), r.maybe(r.floats(heads))]
    extras = [None, None] if plain else extras
    return Case(
        "GroupQueryAttention",
        [*qkv, *past, lengths - 1, np.int32(total), *caches, ids, *extras, *[None] * 4, valid],
        3,
        weights=weights,
        num_heads=heads,
        kv_num_heads=shared,
        causal=causal,
        do_rotary=rotates,
        rotary_interleaved=r.maybe(1),
        local_window_size=r.maybe(r.size()) if causal else None,
        scale=r.maybe(0.4),
        softcap=None if plain else r.one_of(None, 1.5, 1.5, -1.0),
        smooth_softmax=None if plain else r.maybe(1),
    )


CASES = {"rotary": rotary, "multi_head": multi_head, "packed": packed, "grouped": grouped}
