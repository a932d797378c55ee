"""STC-HGAT for one prefix at a time, written from the equations with loops.

It shares only the weights, the LDA categories and the random draws with the product.
"""

import math
from collections import Counter

import torch
from torch.nn.functional import leaky_relu


def mean(vectors):
    return sum(vectors) / len(vectors)


def attend(scores, vectors):
    weights = torch.stack(scores).softmax(0)
    return sum(weight * vector for weight, vector in zip(weights, vectors, strict=True))


def distinct(items):
    return list(dict.fromkeys(items))


class Reference:
    def __init__(self, model, past):
        """`past` lists each training session as (items, times), in the order of their ends."""
        self.model, self.settings, self.past = model, model.settings, past
        self.limit = model.max_seq_length

    def embedding(self, item):
        vector = self.model.items.embedding.weight[item]
        return vector if self.model.recipe.cosine_scale is None else vector / vector.norm()

    def spatial(self, clicks, h):
        settings, h = self.settings, dict(h)
        edges = [
            distinct(clicks[start : start + width])
            for width in range(1, settings.max_window + 1)
            for start in range(len(clicks) - width + 1)
        ]
        if settings.use_categories:
            categories = self.model.categories
            for topic in {categories.of_item[item] for item in clicks} - {-1}:
                h["topic", topic] = mean([self.embedding(i) for i in categories.top_items[topic]])
                members = [item for item in distinct(clicks) if categories.of_item[item] == topic]
                edges.append([("topic", topic), *members])

        def similarity(a, b):  # [3]
            return a @ b / math.sqrt(len(a))

        for layer in self.model.spatial.layers:
            e = [  # [1, 2]
                attend(
                    [similarity(layer.w1_hat(h[t]), layer.u) for t in edge],
                    [layer.w1(h[t]) for t in edge],
                )
                for edge in edges
            ]
            new = {}
            for t in h:  # [4, 5]
                own = [e[k] for k, edge in enumerate(edges) if t in edge]
                scores = [similarity(layer.w2_hat(e_k), layer.w3(h[t])) for e_k in own]
                new[t] = h[t] + attend(scores, [layer.w2(e_k) for e_k in own])
            h = new
        return {item: h[item] for item in distinct(clicks)}

    def temporal(self, h, began):
        def pool(layer, vectors):  # [6-8]
            start = mean(vectors)
            return attend([leaky_relu(layer.a1 @ (start * v), 0.2) for v in vectors], vectors)

        def neighbour(layer, items):
            vectors = [self.embedding(item) for item in distinct(items[-self.limit :])]
            if self.settings.neighbour_vectors == "table":
                return mean(vectors).detach()
            return pool(layer, vectors)

        for layer in self.model.temporal.layers:
            own, new = pool(layer, list(h.values())), {}
            for item in h:  # [9-11]
                earlier = [
                    items for items, times in self.past if item in items and times[-1] < began
                ]
                latest = earlier[::-1][: self.settings.neighbours]
                g = [own, *(neighbour(layer, items) for items in latest)]
                scores = [
                    leaky_relu(layer.a2 @ (h[item] * g_s), 0.2) + layer.recency[rank]
                    for rank, g_s in enumerate(g)
                ]
                new[item] = attend(scores, g)
            h = new
        return h

    def readout(self, h, times):
        part, n, s = self.model.readout, len(h), 0
        w4 = torch.cat([part.w4_item.weight, part.w4_position.weight], 1)
        for i in range(n):
            position = part.positions[n - 1 - i]
            if self.settings.use_dwell:
                bucket = int(1 + 2 * math.log2(1 + times[i + 1] - times[i])) if i < n - 1 else 0
                position = position + part.dwell[bucket]
            z = torch.tanh(w4 @ torch.cat([h[i], position]) + part.w4_position.bias)  # [13]
            inner = part.w5(z) + part.w6(mean(h))
            if self.settings.last_click_query:
                inner = inner + part.w7(h[-1])
            s = s + (part.q @ torch.sigmoid(inner)) * h[i]  # [14, 15]
        return s

    def forward(self, clicks, times, masks=None):
        """Every item's score, and the two views. `masks` yields each node's dropout mask."""
        settings, began = self.settings, times[0]
        clicks, times = clicks[-self.limit :], times[-self.limit :]
        h = {
            item: self.embedding(item) * (next(masks) if masks else 1) for item in distinct(clicks)
        }
        spatial = self.spatial(clicks, h) if settings.use_spatial else h
        temporal = self.temporal(h, began) if settings.use_temporal else dict.fromkeys(h, 0)
        fused = [
            spatial[item] + settings.temporal_weight * temporal[item] for item in clicks
        ]  # [12]
        s = self.readout(fused, times)
        if self.model.recipe.cosine_scale is not None:
            s = self.model.recipe.cosine_scale * s / s.norm()
        if self.model.recipe.eras:
            moment = sum(at[-1] < began for _, at in self.past) / len(self.past)
            for era, vector in enumerate(self.model.eras.vectors):
                share = max(0, 1 - abs(moment * (self.model.recipe.eras - 1) - era))
                s = s + self.model.recipe.era_weight * share * vector / vector.norm()
        counts = Counter(item for items, _ in self.past for item in items)
        favourites = sorted(counts, key=lambda item: (-counts[item], item))
        if (last := clicks[-1]) in favourites[: settings.successor_items]:
            vector = self.model.successors.vectors[favourites.index(last)]
            s = s + settings.successor_weight * counts[last] / (counts[last] + 300) * vector
        scores = {item: s @ self.embedding(item) for item in range(1, self.model.n_items)}  # [17]
        return scores, mean(list(spatial.values())), mean(list(temporal.values()))

    def recommendation_loss(self, scores, clicks, target, negatives):
        settings = self.settings
        counted = dict.fromkeys(scores, 1.0)
        if negatives is not None:
            counted = dict(
                zip(negatives.items.tolist(), map(math.exp, negatives.log_weights), strict=True)
            )
            counted |= dict.fromkeys([target, *clicks[-self.limit :]], 1.0)
        total = sum(weight * scores[item].exp() for item, weight in counted.items())
        p = [scores[target].exp() / total]
        if not settings.use_adaptive_weight:
            return -p[0].log()
        if negatives is None:
            p += [1 - scores[item].exp() / total for item in scores if item != target]
        return -sum((2 - 2 * p_item) ** settings.gamma * p_item.log() for p_item in p)  # [18, 19]

    def loss(self, rows, negatives, masks, shuffles):
        """`rows` are (clicks, times, target)."""
        settings, losses, x, y = self.settings, [], [], []
        for clicks, times, target in rows:
            scores, spatial, temporal = self.forward(clicks, times, masks)
            losses.append(self.recommendation_loss(scores, clicks, target, negatives))
            x.append(spatial)
            y.append(temporal)
        if not (settings.use_contrastive and settings.use_spatial and settings.use_temporal):
            return mean(losses)
        row_order, column_order = shuffles
        contrast = [  # [16]
            -torch.sigmoid(x[r] @ y[r]).log()
            - (1 - torch.sigmoid(x[row_order[r]][column_order] @ y[r])).log()
            for r in range(len(rows))
        ]
        return mean(losses) + settings.contrastive_weight * mean(contrast)  # [20]
