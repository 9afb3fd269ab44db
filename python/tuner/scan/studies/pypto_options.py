"""The space of PyPTO's loops, merge and runtime options, and cache policies."""

from __future__ import annotations

import ast
from typing import Any

from tuner.scan.reading.files import Node
from tuner.scan.reading.names import is_size
from tuner.scan.sites.pypto_sites import Kernel, LoopSite, PyptoSites, is_dict
from tuner.scan.studies.edits import add_entries, replace
from tuner.scan.studies.findings import Space, powers_of_two

# Options that every kernel gets, each with PyPTO's default first. -1 stands for all subgraphs.
OFFERED: dict[str, dict[str, list[Any]]] = {
    "pass_options": {
        "cube_l1_reuse_setting": ["{}", "{-1: 1}", "{-1: 2}", "{-1: 4}", "{-1: 8}"],
        "cube_nbuffer_setting": ["{-1: 1}", "{-1: 2}", "{-1: 4}"],
        "vec_nbuffer_setting": ["{}", "{-1: 1}", "{-1: 2}", "{-1: 4}", "{-1: 8}"],
    },
    "runtime_options": {
        "stitch_function_max_num": [128, 16, 32, 64, 256, 512, 1024],
        "device_sched_mode": [0, 1, 2, 3],
    },
}
# Options that are tuned only where the code sets them.
IF_SET: dict[str, list[Any]] = {
    "auto_mix_partition": [0, 1],
    "ooo_sched_mode": ["", "GAPMIN", "HLF"],
    "sg_set_tunevf_mode": [0, 1, 2],
    "device_sched_parallelism": [1, 2, 4, 8],
    "launch_early_mode": [0, 1, 2],
    "launch_sched_aicpu_num": [1, 2, 3, 4, 5],
    "valid_shape_optimize": [0, 1],
}
MERGE_COUNTS = [1, 2, 4, 8, 16]


def add_loop(space: Space, sites: PyptoSites, site: LoopSite, name: str) -> None:
    if not site.innermost and (site.call.last_name == "loop" or not site.unroll_list):
        if site.unroll_list:
            space.leave(site.call, "the unroll_list", "only the innermost loop's takes effect")
        return
    given = sites.names.usual(site.unroll_list) if site.unroll_list else [1]
    if site.call.unpacks() or not isinstance(given, list) or not all(map(is_size, given)):
        space.leave(site.call, "the unroll_list", "no constant")
        return
    now = sorted({*given, 1}, reverse=True)
    if not space.begin(site.call, f"{name}, the unroll_list {now}"):
        return
    factors = sorted({*now[:-1], *powers_of_two(2, max(8, 2 * now[0]))}, reverse=True)
    value = f"${{{space.unroll_list(name, now, factors, max(3, len(now)))}}}"
    if site.unroll_list:
        space.changes.append(replace(site.unroll_list, value))
    else:
        space.changes.append(add_entries(site.call, {"unroll_list": value}))


def add_cache_policies(space: Space, sites: PyptoSites) -> None:
    for call in sites.cache_policies():
        policy, switch = call.argument(0, "policy"), call.argument(1, "value")
        now = sites.names.value(switch)
        if not policy or not switch or not isinstance(now, bool):
            space.leave(call, "the cache policy", "no constant")
            continue
        tensor = call.name.split(".")[-2]
        if space.begin(call, f"the cache policy {policy.last_name} of {tensor}"):
            name = space.parameter(f"{tensor}_{policy.last_name.lower()}", now, [False, True])
            space.changes.append(replace(switch, f"${{{name}}}"))


def add_options(space: Space, sites: PyptoSites, group: str) -> None:
    """`group` is a key of OFFERED."""
    holders = sites.options(group)
    for holder in holders:
        for option, node in holder.entries().items():
            if option in OFFERED["pass_options"]:
                _add_merge_setting(space, sites, str(option), node)
            elif values := {**OFFERED[group], **IF_SET}.get(str(option)):
                _add_choice(space, sites, str(option), node, values)
    _offer_options(space, sites, group, holders)


def _offer_options(space: Space, sites: PyptoSites, group: str, holders: list[Node]) -> None:
    own: dict[Node, Kernel] = {}
    for kernel in sites.kernels:
        if found := _dict_of(kernel, sites, group):
            own.setdefault(found, kernel)
        else:
            space.leave(kernel.decorator, group, "no constant")
    # An option in a decorator would clash with one that is set elsewhere.
    elsewhere = {key for one in holders if one not in own for key in one.entries()}
    applies = {kind: sites.named(f"pypto.set_{kind}_tile_shapes") for kind in ("cube", "vec")}
    for holder, kernel in own.items():
        decorator = kernel.decorator
        absent = {
            option: values
            for option, values in OFFERED[group].items()
            if option not in {*elsewhere, *holder.entries()}
            and applies.get(option.partition("_")[0], True)
        }
        if not absent or not space.begin(decorator, f"{group} for {kernel.function.name}"):
            continue
        entries = {
            option: f"${{{space.parameter(_short(option), values[0], values)}}}"
            for option, values in absent.items()
        }
        if holder == decorator:
            display = ", ".join(f'"{option}": {value}' for option, value in entries.items())
            entries = {group: f"{{{display}}}"}
        space.changes.append(add_entries(holder, entries))


def _dict_of(kernel: Kernel, sites: PyptoSites, group: str) -> Node | None:
    """Where the kernel's options are written; its decorator if it has none; None if not known."""
    given = kernel.decorator.argument(None, group)
    if given is None:
        return None if kernel.decorator.unpacks() else kernel.decorator
    source = sites.names.source(given)
    return source if is_dict(source) else None


def _short(option: str) -> str:
    return option.removesuffix("_setting")


def _add_choice(
    space: Space, sites: PyptoSites, option: str, node: Node, values: list[Any]
) -> None:
    now = sites.names.value(node)
    if type(now) is not type(values[0]):
        space.leave(node, option, "no constant")
    elif space.begin(node, f"{option} {now!r}"):
        value = f"${{{space.parameter(option, now, values)}}}"
        space.changes.append(replace(node, f'"{value}"' if isinstance(now, str) else value))


def _add_merge_setting(space: Space, sites: PyptoSites, option: str, node: Node) -> None:
    setting = sites.names.source(node)
    if not isinstance(setting.tree, ast.Dict):
        space.leave(node, option, "no constant")
    elif not setting.tree.keys and space.begin(node, f"{option} {{}}"):
        name = space.parameter(_short(option), "{}", OFFERED["pass_options"][option])
        space.changes.append(replace(node, f"${{{name}}}"))
    for key, entry in setting.entries().items():
        # A count may come with a side, as in (4, "left"). The key -2 is a switch, and no count.
        count = next(iter(entry.children("elts")), entry)
        now = sites.names.size(count)
        taken = any(
            one.site.file is count.file and one.start == count.start for one in space.changes
        )
        if now and key != -2 and not taken and space.begin(count, f"{option} {{{key!r}: {now}}}"):
            suffix = "" if key in (-1, "DEFAULT") else f"_{key}"
            name = space.parameter(_short(option) + suffix, now, MERGE_COUNTS)
            space.changes.append(replace(count, f"${{{name}}}"))
