"""The auction in which a classifier's rules bid their wealth for messages."""

import numpy as np

from alifekit.brains.symbolic.rules import CONDITIONS
from alifekit.core.primitives import loop, primitive
from alifekit.core.state import Array


@loop(
    results={"winners": lambda board, outputs, *rules: (int, (outputs,))},
    work={
        "order": (int, lambda board, outputs, *rules: len(rules[-1])),
        "sold": (bool, lambda board, *others: len(board)),
    },
)
def _auction(
    board: Array,
    outputs: int,
    message: Array,
    level: Array,
    sign: Array,
    slot: Array,
    wealth: Array,
    winners: Array,
    order: Array,
    sold: Array,
) -> bool:
    for row in range(board.shape[1]):
        bidders = 0
        for rule in range(len(wealth)):
            matches, riches = slot[rule, row] >= 0, wealth[rule, row]
            for test in range(CONDITIONS if matches else 0):
                gap = board[message[test, rule, row], row] - level[test, rule, row]
                matches &= gap * sign[test, rule, row] > 0
            if matches:
                if not abs(riches) < np.inf:
                    return True
                rank, bidders = bidders, bidders + 1
                while rank and wealth[order[rank - 1], row] < riches:
                    order[rank], rank = order[rank - 1], rank - 1
                order[rank] = rule
        sold[:], winners[:, row] = False, -1
        for rule in order[:bidders]:
            wins = winners[slot[rule, row], row] < 0
            for wanted in message[:, rule, row]:
                wins &= not sold[wanted]
            if wins:
                winners[slot[rule, row], row] = rule
                for wanted in message[:, rule, row]:
                    sold[wanted] = wanted != len(board) - 1
    return False


@primitive(_auction)
def auction(
    board: Array,
    outputs: int,
    message: Array,
    level: Array,
    sign: Array,
    slot: Array,
    wealth: Array,
) -> Array:
    """The rule that wins each head and signal, or -1. The last message on the board is free."""
    count = board.shape[1]
    wanted = message * np.intp(count) + np.arange(count)
    matching = ((board.take(wanted) - level) * sign > 0).all(axis=0) & (slot >= 0)
    order = np.where(matching, -wealth, np.inf).T.argsort(kind="stable").T
    winners, bidders = np.full((outputs, count), -1), matching.sum(axis=0)
    slots = (slot * np.intp(count) + np.arange(count)).ravel()
    for_sale, wanted = np.ones(board.size, bool), wanted.reshape(CONDITIONS, -1)
    for rank in range(bidders.max(initial=0)):
        rows = (bidders > rank).nonzero()[0]
        rules = order[rank].take(rows)
        messages, slot = wanted.take(at := rules * count + rows, axis=1), slots.take(at)
        wins = for_sale.take(messages).all(axis=0) & (winners.take(slot) < 0)
        winners.put(slot[wins], rules[wins])
        for_sale[messages[:, wins]] = False
        for_sale[-count:] = True
    return winners
