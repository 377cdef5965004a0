"""A slow, plain second copy of the rules, which shares no code with the product.

Cards are names in lists. Chance comes from outside: the caller supplies each deck, and says
whether a lay of several cards was noticed.
"""

RANKS = ["2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K", "A"]
DECK = [rank + suit for suit in "CDHS" for rank in RANKS]
SAY, DRAW, ACCEPT, JUG, SEVERAL = 52, 65, 66, 67, 68


def rank(card):
    return RANKS.index(card[:-1])


def value(card):
    return rank(card) + 2


def deal(deck, players, dealer, cards):
    """Each seat's hand, and the cards left over."""
    hands = [[] for _ in range(players)]
    for place, card in enumerate(deck[: players * cards]):
        hands[(dealer + 1 + place) % players].append(card)
    return hands, list(deck[players * cards :])


def shares(winners, players):
    losers = players - len(winners)
    if losers == 0:
        return [0.0] * players
    return [1 / len(winners) if seat in winners else -1 / losers for seat in range(players)]


class JugReferee:
    def __init__(self, rules, deck, dealer):
        self.rules = rules
        self.seats = range(rules.players)
        self.hands, (self.face_up, *self.stock) = deal(deck, rules.players, dealer, rules.cards)
        self.suit = self.face_up[-1]
        self.pile = []  # (seat, card)
        self.hidden = [[] for _ in self.seats]
        self.picked = []
        self.lay, self.layer, self.claim = [], None, None
        self.answering = self.shows_tell = False
        self.right = self.taker = None
        self.turned_up = []
        self.drawn = self.turns = 0
        self.seat = self.left(dealer)
        self.rewards = [0.0] * rules.players
        self.winners = []
        self.terminated = self.truncated = False

    def left(self, seat):
        return (seat + 1) % self.rules.players

    def legal(self):
        if self.terminated or self.truncated:
            return []
        if self.answering:
            return [ACCEPT, JUG] if self.rules.max_cards == 1 else [ACCEPT, JUG, SEVERAL]
        actions = []
        if self.rules.max_cards is None or len(self.picked) < self.rules.max_cards:
            actions += [DECK.index(c) for c in self.hands[self.seat] if c not in self.picked]
        if self.picked:
            actions += range(SAY, SAY + self.rules.ranks)
        elif self.drawn < self.rules.max_draws and self.stock:
            actions.append(DRAW)
        return sorted(actions)

    def play(self, action):
        assert action in self.legal()
        if action < SAY:
            self.picked.append(DECK[action])
        elif action < DRAW:
            self._announce(RANKS[action - SAY] + self.suit)
        elif action == DRAW:
            self.hands[self.seat].append(self.stock.pop(0))
            self.drawn += 1
        else:
            self._answer(action)

    def possible_tells(self):
        """What chance may decide of the lay that awaits its answer."""
        if len(self.lay) == 1 or self.rules.tell == 0:
            return {False}
        return {True} if self.rules.tell == 1 else {False, True}

    def apparent_sizes(self, observer):
        """The sizes of the hands and of the pile, as `observer` sees them."""
        hands, pile = [len(hand) for hand in self.hands], len(self.pile)
        if self.answering and observer != self.layer:
            if hands[self.layer]:
                hands[self.layer] += len(self.lay) - 1
            if self.rules.variant == "several":
                pile -= len(self.lay) - 1
        return hands, pile

    def _announce(self, claim):
        self.lay, self.picked = self.picked, []
        self.layer, self.claim = self.seat, claim
        for place, card in enumerate(self.lay):
            self.hands[self.seat].remove(card)
            if place > 0 and self.rules.variant == "hide":
                self.hidden[self.seat].append(card)
            else:
                self.pile.append((self.seat, card))
        self.answering = True
        self.drawn = 0
        self.seat = self.left(self.seat)

    def _answer(self, action):
        self.answering = False
        self.right, self.taker, self.turned_up = None, None, []
        if action != ACCEPT:
            self._call(action)
        self.turns += 1
        if not self.hands[self.layer]:
            self.terminated = True
            self.winners = [self.layer]
            self.rewards = shares(self.winners, self.rules.players)
        elif self.turns == self.rules.max_turns:
            self.truncated = True
        elif self.right is False and not self.rules.wrong_caller_lays:
            self.seat = self.left(self.seat)

    def _call(self, action):
        first, *others = self.lay
        if self.rules.variant == "several":
            self.turned_up = list(self.lay)
            self.right = (not others and first != self.claim) if action == JUG else bool(others)
        elif action == JUG:
            self.turned_up, self.right = [first], first != self.claim
        else:
            self.turned_up, self.right = others, bool(others)
            for card in others:
                self.hidden[self.layer].remove(card)
                self.hands[self.layer].append(card)
        self.taker = self.layer if self.right else self.seat
        self.hands[self.taker] += [card for _, card in self.pile]
        self.pile = []


class AgurkReferee:
    """After a round that does not end the game, `awaits_deck` is true until `deal` is called."""

    def __init__(self, rules, deck, dealer):
        self.rules = rules
        self.seats = range(rules.players)
        self.scores = [0] * rules.players
        self.playing = list(self.seats)
        self.dealer = dealer
        self.rounds = 0
        self.shown = {}
        self.penalties = [0] * rules.players
        self.rewards = [0.0] * rules.players
        self.winners = []
        self.terminated = self.truncated = False
        self.deal(deck)

    def deal(self, deck):
        hands, _ = deal(deck, self.rules.players, self.dealer, self.rules.cards)
        self.hands = [hands[seat] if seat in self.playing else [] for seat in self.seats]
        self.played = [[] for _ in self.seats]
        self.trick = []  # (seat, card)
        self.seat = self.leader = self.left(self.dealer)
        self.awaits_deck = False

    def left(self, seat):
        return self.order_from((seat + 1) % self.rules.players)[0]

    def order_from(self, first):
        """The seats still in, in playing order."""
        return sorted(self.playing, key=lambda seat: (seat - first) % self.rules.players)

    def to_match(self):
        ranks = [rank(card) for _, card in self.trick]
        if not ranks:
            return None
        return max(ranks) if self.rules.beat == "highest" else ranks[-1]

    def legal(self):
        if self.terminated:
            return []
        ranks = {rank(card) for card in self.hands[self.seat]}
        high_enough = {held for held in ranks if not self.trick or held >= self.to_match()}
        if self.rules.may_duck or not high_enough:
            high_enough.add(min(ranks))
        return sorted(high_enough)

    def play(self, action):
        assert action in self.legal()
        self.rewards = [0.0] * self.rules.players
        card = min((c for c in self.hands[self.seat] if rank(c) == action), key=DECK.index)
        self.hands[self.seat].remove(card)
        self.played[self.seat].append(card)
        self.trick.append((self.seat, card))
        if len(self.trick) < len(self.playing):
            self.seat = self.left(self.seat)
            return
        self.seat = self.leader = self._highest(self.trick)[-1]
        self.trick = []
        if len(self.hands[self.seat]) == 1:
            self._show()

    @staticmethod
    def _highest(plays):
        top = max(rank(card) for _, card in plays)
        return [seat for seat, card in plays if rank(card) == top]

    def _show(self):
        rules = self.rules
        self.shown = {seat: self.hands[seat].pop() for seat in self.order_from(self.leader)}
        highest = self._highest(self.shown.items())
        losers = highest if rules.ties == "all" else highest[-1:]
        self.penalties = [value(self.shown[seat]) if seat in losers else 0 for seat in self.seats]
        self.scores = [old + new for old, new in zip(self.scores, self.penalties, strict=True)]
        self.rounds += 1
        below_limit = [seat for seat in self.seats if self.scores[seat] < rules.limit]
        if rules.elimination:
            contenders = below_limit or self.playing
            self.playing = below_limit
            over = len(below_limit) <= 1
        else:
            contenders = self.playing
            over = len(below_limit) < rules.players
        if over or self.rounds == rules.rounds:
            self.terminated = True
            fewest = min(self.scores[seat] for seat in contenders)
            self.winners = [seat for seat in contenders if self.scores[seat] == fewest]
            self.rewards = shares(self.winners, rules.players)
        else:
            self.dealer = self.left(self.dealer)
            self.awaits_deck = True
        if rules.reward == "points":
            total = sum(self.penalties)
            self.rewards = [(total - own) / (rules.players - 1) - own for own in self.penalties]
