// Agurk on the felt.
{
  function centre(scene, view) {
    const cards = { round: view.shown, trick: view.last_trick }[view.event] ?? view.trick;
    const place = (seat) => {
      const points = view.event === "round" && view.penalties[seat];
      const takes = view.event === "trick" && view.last_trick_winner === seat;
      const isNew = view.event !== "round" && view.last_play?.[0] === seat;
      const marks = { "data-mark": points ? "lie" : takes && "extra", "data-new": isNew };
      return spot(
        cards[seat] ? cardFace(cards[seat], marks) : emptyPlace(),
        who(scene, seat),
        points ? tag(`+${points}`, "bad") : takes && tag("takes", "warn"),
      );
    };
    const heading = { round: "Last cards", trick: "Trick taken" }[view.event];
    return [
      h(".heading", {}, heading ?? (view.to_match ? `${view.to_match} to match` : "A new trick")),
      around(scene, view).filter((seat) => view.playing[seat] || cards[seat]).map(place),
    ];
  }

  function plate(view, seat) {
    const [score, isAgurk] = [view.scores[seat], view.agurks.includes(seat)];
    const marks = { "data-agurk": isAgurk, style: `--share: ${Math.min(score / view.limit, 1)}` };
    return [isAgurk ? `Agurk, ${score}` : counted(score, "point"), marks];
  }

  // Suits never matter and a move is a rank, so equal cards share a button.
  function hand({ view, isSettled, button }) {
    const held = ([rank, cards]) =>
      button("held", `play ${rank}`, { key: rankKey(rank) }, cards.toReversed().map((card) => cardFace(card)));
    return h(".ranks", { "data-choosing": isSettled }, [...Map.groupBy(view.hand, rankOf)].map(held));
  }

  function instruction({ scene, view }) {
    if (!view.to_match) return "Your lead: play any card.";
    const matches = view.hand.map((card) => RANKS.indexOf(rankOf(card)) >= RANKS.indexOf(view.to_match));
    if (!matches.includes(true)) return "Nothing matches, so play your lowest.";
    const duck = scene.rules.may_duck && !matches[0] ? ", or duck with your lowest" : "";
    return `Your turn: match the ${view.to_match} or go higher${duck}.`;
  }

  GAMES.agurk = {
    felt: (scene, view, turn) => cardTable(scene, view, turn, centre(scene, view), (seat) => plate(view, seat)),
    progress: (view) => `Round ${view.round}, to ${counted(view.limit, "point")}`,
    pause: (view) => (view.event === "round" ? 1.8 : 1),
    verdict: (view) => (view.agurks.includes(view.seat) ? "You are the Agurk. " : ""),
    keys: "A rank's key (T for 10) plays it.",
    controls: () => null,
    hand,
    instruction,
  };
}
