"""Send packets of alike pixels down the trees as bit masks, and add up the leaves they reach."""

from typing import Any, NamedTuple

import numpy as np

from tesela.engine.cpu.jit import at, kernel, step
from tesela.engine.cpu.masks import (
    LANES,
    PACKET,
    add_choice,
    aligned_zeros,
    anybody,
    everybody,
    load,
    nobody,
    store,
)
from tesela.engine.cpu.plan import GROUP, SPLIT_WIDTH, Plan
from tesela.engine.cpu.tables import at_most, fill_table
from tesela.engine.rule import Rule

# A tree's masks on one level share no pixel, which bounds a queue. The extra keeps the three
# queues out of each other's cache sets.
_QUEUE = GROUP * PACKET + 21
_LEAVES = 2 * _QUEUE


class Scratch(NamedTuple):
    """One thread's working memory."""

    bins: np.ndarray  # (columns, PACKET)
    low: np.ndarray  # (columns,) the packet's lowest bin
    high: np.ndarray  # (columns,) and its highest
    table: np.ndarray
    queue_node: np.ndarray  # three queues: this level's splits, the next level's, and leaves
    queue_mask: np.ndarray
    votes: np.ndarray  # (slots,) the pixels that a tree gave to a class
    vote_menu: np.ndarray  # the value of 0 to 7 votes
    menus: np.ndarray  # (slots, 8) 0, then the values of up to 7 leaves that wait to be added
    menu_size: np.ndarray  # (slots,)
    choices: np.ndarray  # (slots * 3,) three masks that spell each pixel's place in the menu
    touched: np.ndarray  # (classes,) which kinds of slot hold something
    shared: np.ndarray  # (classes,) what every pixel of the packet gets
    sums: np.ndarray  # (classes, PACKET)

    @classmethod
    def for_plan(cls, plan: Plan) -> "Scratch":
        columns, classes = len(plan.digit_bits), len(plan.base)
        slots = classes * GROUP
        vote_menu = aligned_zeros(1, 8)
        vote_menu[0] = np.minimum(np.arange(8), len(plan.roots)) * plan.vote
        return cls(
            bins=aligned_zeros(columns, PACKET),
            low=aligned_zeros(columns),
            high=aligned_zeros(columns),
            table=aligned_zeros(plan.table_start[-1], LANES),
            queue_node=aligned_zeros(3 * _QUEUE),
            queue_mask=aligned_zeros(3 * _QUEUE, LANES),
            votes=aligned_zeros(slots, LANES),
            vote_menu=vote_menu,
            menus=aligned_zeros(slots, 8),
            menu_size=aligned_zeros(slots),
            choices=aligned_zeros(3 * slots, LANES),
            touched=aligned_zeros(classes),
            shared=aligned_zeros(classes),
            sums=aligned_zeros(classes, PACKET),
        )


@kernel
def walk_packets(
    plan: Plan,
    rule: Rule,
    s: Scratch,
    bins: np.ndarray,
    order: np.ndarray,
    best: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Write each pixel's best class and, unless `sums` is empty, its (pixels, classes) sums."""
    for start in range(0, len(order), PACKET):
        pixels = order[start : start + PACKET]
        _gather(bins, pixels, s)
        any_missing = fill_table(plan, s.bins, s.high, s.table)
        for k in range(len(plan.base)):
            s.shared[k] = plan.base[k]
            for i in range(PACKET):
                s.sums[k, i] = 0
        for first_tree in range(0, len(plan.roots), GROUP):
            _walk_group(plan, s, first_tree, any_missing)
            _settle_group(s)
        _scatter(rule, s, pixels, best, sums)


@step
def _gather(bins: np.ndarray, pixels: np.ndarray, s: Scratch) -> None:
    """Copy a packet's bins and find their range. A short packet repeats its last pixel."""
    for i in range(PACKET):
        pixel = at(pixels[at(min(i, len(pixels) - 1))])
        for column in range(bins.shape[1]):
            s.bins[at(column), at(i)] = bins[pixel, at(column)]
    for column in range(bins.shape[1]):
        low = high = s.bins[column, 0]
        for i in range(PACKET):
            low, high = min(low, s.bins[column, i]), max(high, s.bins[column, i])
        s.low[column], s.high[column] = low, high


@step
def _walk_group(plan: Plan, s: Scratch, first_tree: int, any_missing: bool) -> None:
    """Walk a group of trees a level at a time."""
    waiting = 0
    for tree in range(first_tree, min(first_tree + GROUP, len(plan.roots))):
        node = plan.roots[at(tree)] if any_missing else _skip_agreed(plan, s, plan.roots[at(tree)])
        if node < 0:
            _share_leaf(plan, s, ~node)
        else:
            s.queue_node[at(waiting)] = node
            store(s.queue_mask, waiting, everybody())
            waiting += 1
    level, next_level = 0, _QUEUE
    while waiting:
        splits_end, leaves_end = _split_level(plan, s, level, waiting, next_level, any_missing)
        for i in range(_LEAVES, leaves_end):
            _note_leaf(plan, s, ~s.queue_node[at(i)], load(s.queue_mask, i))
        waiting = splits_end - next_level
        level, next_level = next_level, level


@step
def _skip_agreed(plan: Plan, s: Scratch, node: int) -> int:
    """Descend, without masks, for as long as the whole packet goes one way."""
    while node >= 0:
        column, threshold = at(plan.split_column[at(node)]), plan.split_bin[at(node)]
        goes_right = s.low[column] > threshold
        if goes_right != (s.high[column] > threshold):
            break
        node = plan.splits[at(node * SPLIT_WIDTH + 3 + goes_right)]
    return node


@step
def _split_level(
    plan: Plan, s: Scratch, first: int, count: int, splits_end: int, any_missing: bool
) -> tuple[int, int]:
    """Split each waiting mask in two, and queue the halves that are not empty."""
    splits, leaves_end = plan.splits, _LEAVES
    for i in range(first, first + count):
        node = at(s.queue_node[at(i)])
        j = node * at(SPLIT_WIDTH)
        goes_left = at_most(s.table, splits[j], splits[j + at(1)], splits[j + at(2)])
        if any_missing:
            goes_left = goes_left | load(s.table, plan.missing_row[node])
        mask = load(s.queue_mask, i)
        left = mask & goes_left
        splits_end, leaves_end = _enqueue(s, splits[j + at(3)], left, splits_end, leaves_end)
        splits_end, leaves_end = _enqueue(s, splits[j + at(4)], mask ^ left, splits_end, leaves_end)
    return splits_end, leaves_end


@step
def _enqueue(s: Scratch, node: int, mask: Any, splits_end: int, leaves_end: int) -> tuple[int, int]:
    """Always write, then advance by 0 or 1: there is no branch to mispredict."""
    is_leaf = node >> 63
    place = leaves_end if is_leaf else splits_end
    s.queue_node[at(place)] = node
    store(s.queue_mask, place, mask)
    reached = anybody(mask)
    return splits_end + (reached & ~is_leaf), leaves_end + (reached & is_leaf)


@step
def _share_leaf(plan: Plan, s: Scratch, code: int) -> None:
    leaf = code - len(s.votes)
    if leaf < 0:
        s.shared[at(code) // at(GROUP)] += plan.vote
    else:
        for j in range(plan.value_start[at(leaf)], plan.value_start[at(leaf + 1)]):
            s.shared[at(plan.value_slot[at(j)]) // at(GROUP)] += plan.value[at(j)]


@step
def _note_leaf(plan: Plan, s: Scratch, code: int, mask: Any) -> None:
    leaf = code - len(s.votes)
    if leaf < 0:
        store(s.votes, code, load(s.votes, code) | mask)
        s.touched[at(code) // at(GROUP)] |= 1
        return
    for j in range(plan.value_start[at(leaf)], plan.value_start[at(leaf + 1)]):
        slot = plan.value_slot[at(j)]
        s.touched[at(slot) // at(GROUP)] |= 2
        place = s.menu_size[at(slot)] + 1
        s.menu_size[at(slot)] = place
        s.menus[at(slot), at(place)] = plan.value[at(j)]
        for bit in range(3):
            chosen = mask if place >> bit & 1 else nobody()
            store(s.choices, 3 * slot + bit, load(s.choices, 3 * slot + bit) | chosen)
        if place == 7:
            _add_menu(s, slot)


@step
def _add_menu(s: Scratch, slot: int) -> None:
    b0, b1, b2 = (
        load(s.choices, 3 * slot),
        load(s.choices, 3 * slot + 1),
        load(s.choices, 3 * slot + 2),
    )
    add_choice(s.sums, slot // GROUP, s.menus, slot, b0, b1, b2)
    for bit in range(3):
        store(s.choices, 3 * slot + bit, nobody())
    s.menu_size[at(slot)] = 0


@step
def _settle_group(s: Scratch) -> None:
    for k in range(len(s.touched)):
        if s.touched[k] & 1:
            for first in range(k * GROUP, (k + 1) * GROUP, 7):
                ones = twos = fours = nobody()
                for slot in range(first, first + 7):
                    vote = load(s.votes, slot)
                    store(s.votes, slot, nobody())
                    carry = ones & vote
                    ones, twos, fours = ones ^ vote, twos ^ carry, fours | (twos & carry)
                if anybody(ones | twos | fours):
                    add_choice(s.sums, k, s.vote_menu, 0, ones, twos, fours)
        if s.touched[k] & 2:
            for slot in range(k * GROUP, (k + 1) * GROUP):
                if s.menu_size[at(slot)]:
                    _add_menu(s, slot)
        s.touched[k] = 0


@step
def _scatter(
    rule: Rule, s: Scratch, pixels: np.ndarray, best: np.ndarray, sums: np.ndarray
) -> None:
    for i in range(len(pixels)):
        winner, top = 0, -np.inf
        for k in range(len(s.shared)):
            merit = np.int32(s.sums[k, i] + s.shared[k]) * rule.gain[k] + rule.bias[k]
            winner, top = (k, merit) if merit > top else (winner, top)
        best[at(pixels[i])] = winner
        if len(sums):
            for k in range(len(s.shared)):
                sums[at(pixels[i]), k] = s.sums[k, i] + s.shared[k]
