"""The migration from format 1, which named each record by the class that then held it."""

import re

import numpy as np

from mdplm.gp.patches import Cut, Patch
from mdplm.io.records import Tree
from mdplm.io.schema import PROCESS

_WITH_A_KIND = {
    *("Gaussian", "Binomial", "Poisson", "NegativeBinomial", "Gamma", "Multinomial", "VonMises"),
    *("Continuous", "Categorical", "Count", "Circular", "Cut", "Patch"),
}
_RENAMED = {
    "Schema": {"family": "coding"},
    "Fit": {"findings": "search"},
    "Smoother": {"profile": "kernel"},
    "NoiseScale": {"smoother": "process"},
    "Profile": {
        "smooth": "matern",
        "rough": "laplace",
        "rough_share": "laplace_share",
        "noise": "nugget",
    },
}


def retagged(node: Tree) -> Tree:
    """The JSON with format 2's tags."""
    match node:
        case list():
            return list(map(retagged, node))
        case {"record": name, "fields": contents}:
            return {"$record": name} | {key: retagged(item) for key, item in contents.items()}
        case {"index": parts}:
            return retagged(parts)
        case dict():
            return {f"${tag}": retagged(item) for tag, item in node.items()}
    return node


def migrated(node: Tree) -> Tree:
    if isinstance(node, list):
        return list(map(migrated, node))
    if not isinstance(node, dict) or "$record" not in node:
        return node
    name = node.pop("$record")
    new = {_RENAMED.get(name, {}).get(key, key): migrated(item) for key, item in node.items()}
    match name:
        case _ if name in _WITH_A_KIND:
            new["kind"] = re.sub("(?<=.)(?=[A-Z])", "_", name).lower()
        case "Part" if isinstance(new["source"], dict):
            new["source"]["kind"] = "expression"
        case "Outcome":
            new = {key: new[key] for key in ("family", "baseline", "spread", "bounds", "floor")}
        case "Rows":
            new["response"] = {key: new.pop(key) for key in ("y", "trials", "offset")}
        case "Findings":
            procedure = "published" if new["is_published"] else "default"
            new = {key: new[key] for key in ("path", "trials", "validation_sizes")}
            new |= {"procedure": procedure, "skipped_incomplete_rows": True}
        case "Stack":
            for extension, layer in zip(new["extensions"], new["layers"][1:], strict=True):
                if scale := extension.get("noise_scale"):
                    scale["unit"] = layer["layout"]["outcome"]["spread"]
            parts = new["layers"], [None, *new["extensions"]], new["shares"], new["stretches"]
            keys = "layer", "extension", "share", "stretch"
            stages = zip(*parts, strict=True)
            new = {"stages": [dict(zip(keys, stage, strict=True)) for stage in stages]}
        case "PublishedExtension":
            new |= new.pop("direction") | {"kind": "published"}
        case "DefaultExtension" | "GroupedExtension":
            new["kind"] = "grouped" if name == "GroupedExtension" else "ungrouped"
        case "RidgeClusters":
            new = _direction(new)
    return new


def _direction(old: Tree) -> Tree:
    """The process's data follow from its patches, but for the weights, which were not kept."""
    process, line = PROCESS.read(old["smoother"]), old["line"]

    def own_rows(tree: Cut | Patch) -> tuple[np.ndarray, np.ndarray]:
        if isinstance(tree, Patch):
            return tree.points, tree.heights
        (low, ours), (high, theirs) = own_rows(tree.below), own_rows(tree.above)
        own = np.r_[low[:, tree.column] <= tree.threshold, high[:, tree.column] > tree.threshold]
        return np.vstack([low, high])[own], np.vstack([ours, theirs])[own]

    points, heights = own_rows(process.patches)
    targets = process.at(points).mean + process.kernel.nugget * heights
    return {
        "inputs": {"features": old["features"], "gapped": [], "trend_features": []},
        "trend": np.pad(line["coefficients"], ((0, int(not old["features"])), (0, 0))),
        "trend_bounds": (line["low"], line["high"]),
        "released": old["released"],
        "process": old["smoother"],
        "training": points,
        "targets": targets,
        "weights": np.ones(len(points)),
    }
