"""Add up the leaves that a walk reaches."""

from typing import Any, NamedTuple

import numpy as np

from tesela.engine.cpu.jit import at, step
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
from tesela.engine.cpu.plan import GROUP, SLOTS, Plan


class Tally(NamedTuple):
    """The leaves of a group of trees that wait to be added, by slot."""

    votes: np.ndarray  # (slots,) the pixels that a tree gave to a class
    vote_menu: np.ndarray  # the value of 0 to 7 votes
    menus: np.ndarray  # (slots, 8) 0, then the values of up to 7 other leaves
    menu_size: np.ndarray  # (slots,)
    choices: np.ndarray  # (slots * 3,) three masks that spell each pixel's place in the menu
    shared: np.ndarray  # (classes,) the values of leaves that the whole packet reached
    has_votes: np.ndarray  # (classes,)
    has_menus: np.ndarray  # (classes,)

    @classmethod
    def of(cls, plan: Plan) -> "Tally":
        classes, slots = len(plan.base), len(plan.base) * SLOTS
        vote_menu = aligned_zeros(1, 8)
        vote_menu[0] = np.minimum(np.arange(8), len(plan.roots)) * plan.vote
        return cls(
            votes=aligned_zeros(slots, LANES),
            vote_menu=vote_menu,
            menus=aligned_zeros(slots, 8),
            menu_size=aligned_zeros(slots),
            choices=aligned_zeros(3 * slots, LANES),
            shared=aligned_zeros(classes),
            has_votes=np.zeros(classes, bool),
            has_menus=np.zeros(classes, bool),
        )


@step
def note_leaf(plan: Plan, t: Tally, sums: np.ndarray, code: int, mask: Any) -> None:
    leaf = code - len(t.votes)
    if leaf < 0:
        store(t.votes, code, load(t.votes, code) | mask)
        t.has_votes[at(code) // at(SLOTS)] = True
        return
    is_shared = not anybody(mask ^ everybody())
    for j in range(plan.value_start[at(leaf)], plan.value_start[at(leaf + 1)]):
        slot = plan.value_slot[at(j)]
        if is_shared:
            t.shared[at(slot) // at(SLOTS)] += plan.value[at(j)]
            continue
        t.has_menus[at(slot) // at(SLOTS)] = True
        place = t.menu_size[at(slot)] + 1
        t.menu_size[at(slot)] = place
        t.menus[at(slot), at(place)] = plan.value[at(j)]
        for bit in range(3):
            chosen = mask if place >> bit & 1 else nobody()
            store(t.choices, 3 * slot + bit, load(t.choices, 3 * slot + bit) | chosen)
        if place == 7:
            _add_menu(t, sums, slot)


@step
def settle(t: Tally, sums: np.ndarray) -> None:
    """Add a group's votes and menus."""
    for k in range(len(sums)):
        if t.has_votes[k]:
            for first in range(k * SLOTS, k * SLOTS + GROUP, 7):
                ones = twos = fours = nobody()
                for slot in range(first, first + 7):
                    vote = load(t.votes, slot)
                    store(t.votes, slot, nobody())
                    carry = ones & vote
                    ones, twos, fours = ones ^ vote, twos ^ carry, fours | (twos & carry)
                if anybody(ones | twos | fours):
                    add_choice(sums, k, t.vote_menu, 0, ones, twos, fours)
        if t.has_menus[k]:
            for slot in range(k * SLOTS, k * SLOTS + GROUP):
                if t.menu_size[at(slot)]:
                    _add_menu(t, sums, slot)
        t.has_votes[k] = t.has_menus[k] = False


@step
def add_shared(t: Tally, sums: np.ndarray) -> None:
    for k in range(len(sums)):
        shared, t.shared[k] = t.shared[k], 0
        for i in range(PACKET):
            sums[at(k), at(i)] += shared


@step
def _add_menu(t: Tally, sums: np.ndarray, slot: int) -> None:
    row = 3 * slot
    b0, b1, b2 = load(t.choices, row), load(t.choices, row + 1), load(t.choices, row + 2)
    add_choice(sums, slot // SLOTS, t.menus, slot, b0, b1, b2)
    for bit in range(3):
        store(t.choices, row + bit, nobody())
    t.menu_size[at(slot)] = 0
