"""STC-HGAT for one prefix at a time, written from the equations with loops.

It shares only the weights, the LDA categories and the random draws with the product.
"""

import math
from collections import Counter, namedtuple

import torch
from torch.nn.functional import leaky_relu

Node = namedtuple("Node", "item click")
# A prefix that is already cut to the length limit, and the time at which its session began.
Row = namedtuple("Row", "clicks times began backwards target")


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
        self.recipe, self.limit = model.recipe, model.max_seq_length

    def embedding(self, item):
        vector = self.model.items.embedding.weight[item]
        return vector if self.recipe.cosine_scale is None else vector / vector.norm()

    def nodes(self, clicks):
        """The node of each click: its item or, in the causal form, the click itself."""
        return [Node(item, t if self.settings.causal else None) for t, item in enumerate(clicks)]

    def visible(self, nodes, node):
        """The distinct nodes that `node` may read."""
        return nodes[: node.click + 1] if self.settings.causal else distinct(nodes)

    def spatial(self, nodes, h):
        settings, h = self.settings, dict(h)
        edges = [
            distinct(nodes[start : start + width])
            for width in range(1, settings.max_window + 1)
            for start in range(len(nodes) - width + 1)
        ]
        if settings.use_categories:
            categories = self.model.categories
            for node in nodes:
                if (topic := categories.of_item[node.item]) == -1:
                    continue
                h["topic", topic] = mean([self.embedding(i) for i in categories.top_items[topic]])
                alike = [
                    n for n in self.visible(nodes, node) if categories.of_item[n.item] == topic
                ]
                if [("topic", topic), *alike] not in edges:
                    edges.append([("topic", topic), *alike])

        def attends(node, edge):
            return node == edge[-1] if settings.causal else node in edge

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
                own = [e[k] for k, edge in enumerate(edges) if attends(t, edge)]
                scores = [similarity(layer.w2_hat(e_k), layer.w3(h[t])) for e_k in own]
                new[t] = h[t] + (attend(scores, [layer.w2(e_k) for e_k in own]) if own else 0)
            h = new
        return {node: h[node] for node in nodes}

    def temporal(self, nodes, h, began):
        def pool(layer, vectors):  # [6-8]
            start = mean(vectors)
            return attend([leaky_relu(layer.a1 @ (start * v), 0.2) for v in vectors], vectors)

        def neighbour(layer, items):
            vectors = [self.embedding(item) for item in distinct(items[-self.limit :])]
            if self.settings.neighbour_vectors == "table":
                return mean(vectors).detach()
            return pool(layer, vectors)

        for layer in self.model.temporal.layers:
            new = {}
            for node in h:  # [9-11]
                own = pool(layer, [h[other] for other in self.visible(nodes, node)])
                earlier = [
                    items for items, times in self.past if node.item in items and times[-1] < began
                ]
                latest = earlier[::-1][: self.settings.neighbours]
                g = [own, *(neighbour(layer, items) for items in latest)]
                scores = [
                    leaky_relu(layer.a2 @ (h[node] * g_s), 0.2) + layer.recency[rank]
                    for rank, g_s in enumerate(g)
                ]
                new[node] = attend(scores, g)
            h = new
        return h

    def readout(self, h, times, backwards):
        part, n, s = self.model.readout, len(h), 0
        for i in range(n):
            position = part.positions[n - 1 - i + (self.limit if backwards else 0)]
            if self.settings.use_dwell:
                bucket = int(1 + 2 * math.log2(1 + times[i + 1] - times[i])) if i < n - 1 else 0
                position = position + part.dwell[bucket]
            if self.settings.causal:  # [13], with the position outside
                inner = part.w5(torch.tanh(part.w4_item(h[i]))) + part.w4_position(position)
            else:  # [13]
                w4 = torch.cat([part.w4_item.weight, part.w4_position.weight], 1)
                z = torch.tanh(w4 @ torch.cat([h[i], position]) + part.w4_position.bias)
                inner = part.w5(z)
            inner = inner + part.w6(mean(h))
            if self.settings.last_click_query:
                inner = inner + part.w7(h[-1])
            s = s + (part.q @ torch.sigmoid(inner)) * h[i]  # [14, 15]
        return s

    def forward(self, row, masks=None):
        """Every item's score, and the two views. `masks` has each node's dropout mask."""
        settings, clicks, began = self.settings, row.clicks, row.began
        nodes = self.nodes(clicks)
        h = {n: self.embedding(n.item) * (masks[n] if masks else 1) for n in nodes}
        spatial = self.spatial(nodes, h) if settings.use_spatial else h
        temporal = self.temporal(nodes, h, began) if settings.use_temporal else dict.fromkeys(h, 0)
        fused = [spatial[n] + settings.temporal_weight * temporal[n] for n in nodes]  # [12]
        s = self.readout(fused, row.times, row.backwards)
        if self.recipe.cosine_scale is not None:
            s = self.recipe.cosine_scale * s / s.norm()
        if self.recipe.eras:
            moment = sum(at[-1] < began for _, at in self.past) / len(self.past)
            for era, vector in enumerate(self.model.eras.vectors):
                share = max(0, 1 - abs(moment * (self.recipe.eras - 1) - era))
                s = s + self.recipe.era_weight * share * vector / vector.norm()
        counts = Counter(item for items, _ in self.past for item in items)
        favourites = sorted(counts, key=lambda item: (-counts[item], item))
        if (last := clicks[-1]) in favourites[: self.recipe.successor_items]:
            first = self.recipe.successor_items if row.backwards else 0
            vector = self.model.successors.vectors[first + favourites.index(last)]
            s = s + self.recipe.successor_weight * counts[last] / (counts[last] + 300) * vector
        scores = {item: s @ self.embedding(item) for item in range(1, self.model.n_items)}  # [17]
        return scores, mean(list(spatial.values())), mean(list(temporal.values()))

    def hard_negatives(self, item):
        nearness = Counter()
        for items, _ in self.past:
            for i, first in enumerate(items):
                for j, second in enumerate(items):
                    if first == item != second and abs(i - j) <= 3:
                        nearness[second] += 1 / abs(i - j)
        ranked = sorted(nearness, key=lambda other: (-round(nearness[other], 9), other))
        return ranked[: self.recipe.hard_negatives]

    def recommendation_loss(self, scores, clicks, target, negatives):
        settings = self.settings
        counted = dict.fromkeys(scores, 1.0)
        if negatives is not None:
            counted = dict(
                zip(negatives.items.tolist(), map(math.exp, negatives.log_weights), strict=True)
            )
            hard = [other for item in clicks[-2:] for other in self.hard_negatives(item)]
            counted |= dict.fromkeys([target, *clicks, *hard], 1.0)
        total = sum(weight * scores[item].exp() for item, weight in counted.items())
        p = [scores[target].exp() / total]
        if not settings.use_adaptive_weight:
            return -p[0].log()
        if negatives is None:
            p += [1 - scores[item].exp() / total for item in scores if item != target]
        return -sum((2 - 2 * p_item) ** settings.gamma * p_item.log() for p_item in p)  # [18, 19]

    def passes(self, rows):
        """The rows in groups that share their dropout and give one pair of views."""
        groups = []
        for before, row in zip([None, *rows], rows, strict=False):
            follows = before and (row.clicks[:-1], row.began) == (before.clicks, before.began)
            if self.settings.causal and follows:
                groups[-1].append(row)
            else:
                groups.append([row])
        return groups

    def loss(self, rows, negatives, masks, shuffles):
        """`masks` yields a dropout mask for each node of each pass."""
        settings, losses, x, y = self.settings, [], [], []
        for group in self.passes(rows):
            own_masks = {node: next(masks) for node in distinct(self.nodes(group[-1].clicks))}
            for row in group:
                scores, spatial, temporal = self.forward(row, own_masks)
                losses.append(self.recommendation_loss(scores, row.clicks, row.target, negatives))
            x.append(spatial)
            y.append(temporal)
        if not (settings.use_contrastive and settings.use_spatial and settings.use_temporal):
            return mean(losses)
        row_order, column_order = shuffles
        contrast = [  # [16]
            -torch.sigmoid(x[r] @ y[r]).log()
            - (1 - torch.sigmoid(x[row_order[r]][column_order] @ y[r])).log()
            for r in range(len(x))
        ]
        return mean(losses) + settings.contrastive_weight * mean(contrast)  # [20]
