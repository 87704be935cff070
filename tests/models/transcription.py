"""The Lattice LSTM's equations, one sentence, one direction, one cell at a time."""

from itertools import pairwise

import torch


def read_sentence(weights, chars, words):
    """Return h for each character. `words` holds (first character, last character, vector)."""
    ending = [[word for word in words if word[1] == j] for j in range(len(chars))]
    h = c = chars.new_zeros(len(weights["U"]))
    hs, cs = [], []
    for j, x in enumerate(chars):
        i, o, g = (x @ weights["W"] + h @ weights["U"] + weights["b"]).chunk(3)
        i, o, g = i.sigmoid(), o.sigmoid(), g.tanh()
        if ending[j]:
            gates, cells = [i], [g]
            for b, _, w in ending[j]:
                sums = w @ weights["word_W"] + hs[b] @ weights["word_U"] + weights["word_b"]
                word_i, word_f, word_g = sums.chunk(3)
                cell = word_f.sigmoid() * cs[b] + word_i.sigmoid() * word_g.tanh()
                link = x @ weights["link_W"] + cell @ weights["link_U"] + weights["link_b"]
                gates.append(link.sigmoid())
                cells.append(cell)
            c = (torch.stack(gates).softmax(dim=0) * torch.stack(cells)).sum(dim=0)
        else:
            c = (1 - i) * c + i * g
        h = o * c.tanh()
        hs.append(h)
        cs.append(c)
    return torch.stack(hs)


def run_lattice(weights, X, vectors, *, table):
    """Stand in for the batched `run_lattice`, with (offsets, starts, ends) as the table."""
    offsets, starts, ends = (array.tolist() for array in table)
    forward, backward = (
        {name: W[i, 0] if name.endswith("b") else W[i] for name, W in weights.items()}
        for i in range(2)
    )
    matches = list(zip(starts, ends, vectors, strict=True))
    outputs = []
    for first, stop in pairwise(offsets):
        inside = [(s, e, w) for s, e, w in matches if first <= s < stop and e - s > 1]
        words = [(s - first, e - 1 - first, w) for s, e, w in inside]
        mirrored = [(stop - e, stop - 1 - s, w) for s, e, w in inside]
        ahead = read_sentence(forward, X[first:stop], words)
        back = read_sentence(backward, X[first:stop].flip(0), mirrored).flip(0)
        outputs.append(torch.cat([ahead, back], dim=1))
    return torch.cat(outputs)
