// A view of either game, laid out on the felt.

const MOST_BACKS = 12;
const FAR_CARDS_A_ROW = 32;

const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
const percent = (chance) => `${Math.round(chance * 100)}%`;
const tag = (text, tone) => h("span.tag", { "data-tone": tone }, text);
const cardName = (card) => h("b.name", { "data-red": isRed(card) }, withSymbol(card));
const spot = (content, ...caption) => h(".spot", {}, content, h(".caption", {}, caption));
const emptyPlace = () => h("span.card.empty");

/** `hand` replaces the near seat's cards, and `controls` go below them. */
function felt(scene, view, hand = null, controls = null) {
  const seats = scene.names.length;
  const near = view.seat ?? 0;
  const far = Array.from({ length: seats - 1 }, (_, index) => (near + 1 + index) % seats);
  const centre = scene.game === "jug" ? jugCentre(scene, view) : agurkCentre(scene, view);
  const farSeat = (seat) => h(".seat", {}, plate(scene, view, seat), farHand(view, seat));
  return h(
    ".felt",
    { "data-game": scene.game, "data-crowded": seats > 5 },
    h(".far", {}, far.map(farSeat)),
    h(".centre", {}, centre),
    h(".near", {}, hand ?? fan("large", view.hands[near].map((card) => cardFace(card)))),
    h(".foot", {}, plate(scene, view, near), controls),
  );
}

function plate(scene, view, seat) {
  const name = scene.names[seat];
  const isJug = scene.game === "jug";
  const state = {
    "data-acting": view.to_act === seat,
    "data-winner": view.winners.includes(seat),
    "data-agurk": !isJug && view.agurks.includes(seat),
  };
  const figure = isJug ? counted(view.hand_sizes[seat], "card") : counted(view.scores[seat], "point");
  const share = isJug ? 0 : Math.min(view.scores[seat] / view.limit, 1);
  return h(
    ".plate",
    { ...state, title: name, style: `--share: ${share}` },
    h("b", {}, name),
    h("span", {}, state["data-agurk"] ? `Agurk, ${view.scores[seat]}` : figure),
  );
}

function farHand(view, seat) {
  const longest = Math.max(6, Math.floor(FAR_CARDS_A_ROW / (view.hands.length - 1)));
  if (view.hands[seat]) return fan("small", view.hands[seat].map((card) => cardFace(card)), longest);
  const backs = Math.min(view.hand_sizes[seat], MOST_BACKS);
  return fan("tiny", Array.from({ length: backs }, () => cardBack()));
}

function stack(size) {
  const depth = Math.min(Math.ceil(size / 8), 5);
  const backs = Array.from({ length: depth }, (_, layer) => cardBack({ style: `--layer: ${layer}` }));
  return h(".stack", {}, size ? backs : emptyPlace());
}

function jugCentre(scene, view) {
  const backs = Array.from({ length: Math.min(view.pile, 6) }, (_, layer) =>
    cardBack({ style: `rotate: ${((layer * 37) % 23) - 9}deg` }),
  );
  return [
    spot(stack(view.stock), `Stock ${view.stock}`),
    spot(cardFace(view.face_up), "The suit"),
    spot(h(".stack.pile", {}, view.pile ? backs : emptyPlace()), `Pile ${view.pile}`),
    h(".latest", {}, latestLay(scene, view)),
  ];
}

function latestLay(scene, view) {
  const { lay, answer } = view;
  if (!lay) return null;
  const claim = h(".claim", {}, "“", cardName(lay.claim), "”");
  const isWholeHand = view.hand_sizes[lay.seat] === 0;
  const notes = [
    view.answering && lay.shows_tell && tag("an extra card shows", "warn"),
    view.answering && isWholeHand && tag(lay.hand_before > 1 ? `all ${lay.hand_before} cards` : "last card", "warn"),
    answer?.right === null && tag("accepted"),
    answer?.right != null &&
      tag(`${answer.name}: ${answer.right ? "right" : "wrong"}`, answer.right ? "good" : "bad"),
  ];
  const shown = lay.cards ?? answer?.turned_up ?? [];
  const isExtra = (index) => lay.cards && index > 0;
  const isLie = (index) => lay.is_false && index === 0 && (shown.length === 1 || view.variant === "hide");
  const cards = shown.map((card, index) =>
    cardFace(card, { "data-mark": isLie(index) ? "lie" : isExtra(index) && "extra" }),
  );
  const truth = [isLie(0) && tag("lie", "bad"), isExtra(shown.length - 1) && tag(`${shown.length - 1} extra`, "warn")];
  return [
    h(".bubble", {}, h("span.who", {}, scene.names[lay.seat]), claim, notes),
    cards.length > 0 && spot(fan("medium", cards, Math.max(6, Math.ceil(cards.length / 3))), truth.some(Boolean) ? truth : answer?.turned_up.length ? "Turned up" : "Laid"),
  ];
}

function agurkCentre(scene, view) {
  const seats = scene.names.length;
  const near = view.seat ?? 0;
  const cards = { round: view.shown, trick: view.last_trick }[view.event] ?? view.trick;
  const order = Array.from({ length: seats }, (_, index) => (near + 1 + index) % seats);
  const place = (seat) => {
    const points = view.event === "round" && view.penalties[seat];
    const takes = view.event === "trick" && view.last_trick_winner === seat;
    const isNew = view.event !== "round" && view.last_play?.[0] === seat;
    const marks = { "data-mark": points ? "lie" : takes && "extra", "data-new": isNew };
    return spot(
      cards[seat] ? cardFace(cards[seat], marks) : emptyPlace(),
      h("span.who", {}, scene.names[seat]),
      points ? tag(`+${points}`, "bad") : takes && tag("takes", "warn"),
    );
  };
  const heading = { round: "Last cards", trick: "Trick taken" }[view.event];
  return [
    h(".heading", {}, heading ?? (view.to_match ? `${view.to_match} to match` : "A new trick")),
    order.filter((seat) => view.playing[seat] || cards[seat]).map(place),
  ];
}

function progress(scene, view) {
  return scene.game === "jug" ? `Turn ${view.turn}` : `Round ${view.round}, to ${counted(view.limit, "point")}`;
}

/** A sentence of the log, with red suits in red and the truth as tags. */
function sentence({ text, marks }) {
  const coloured = (part, index) => (index % 2 ? h("b.name", { "data-red": /[♦♥]/.test(part) }, part) : part);
  const tone = (mark) => (mark === "true" ? "good" : mark.startsWith("LIE") ? "bad" : "warn");
  const parts = text.split(/((?:10|[2-9JQKA])[♣♦♥♠])/).map(coloured);
  return h(".line", {}, parts, marks.map((mark) => [" ", tag(mark, tone(mark))]));
}

/** Probabilities by move, as bars. */
function bars(probabilities, chosen = null, most = 4) {
  const likely = Object.entries(probabilities).sort((one, other) => other[1] - one[1]);
  const bar = ([move, chance]) =>
    h(
      ".bar",
      { "data-chosen": move === chosen, style: `--chance: ${chance}` },
      h("span", {}, move.startsWith("pick ") ? ["pick ", cardName(move.slice(5))] : move),
      h("i"),
      h("span", {}, percent(chance)),
    );
  const shown = likely.filter(([move, chance], place) => (place < most && chance >= 0.005) || move === chosen);
  return h(".bars", {}, shown.map(bar));
}
