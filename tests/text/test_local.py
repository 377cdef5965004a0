"""`local@NAME`, with tiny untrained models that the tests build."""

import numpy as np
import pytest
from tiny_language_model import TEMPLATE, build

from jugurk import agents
from jugurk.envs import agurk, jug
from jugurk.evaluation import play_match

pytestmark = pytest.mark.slow
SHORT = jug.Rules(max_turns=6)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return build(tmp_path_factory.mktemp("model"))


@pytest.mark.parametrize("rules", [SHORT, agurk.Rules(players=2, rounds=1, cards=4)])
def test_a_model_that_scores_always_plays(folder, rules):
    match = play_match(f"local@{folder},mode=score", "random", rules, games=4)
    assert match.counts["questions"] > 0
    assert match.counts["retries"] == match.counts["forfeits"] == 0


def test_a_model_that_babbles_forfeits_and_leaves_pytorchs_chance_alone(folder):
    import torch

    before = torch.get_rng_state()
    match = play_match(f"local@{folder},max_tokens=4", "random", SHORT, games=2)
    assert (match.counts["forfeits"], match.counts["retries"]) == (2, 2)
    assert (match.counts["cut_off"], match.counts["completion_tokens"]) == (4, 16)
    assert torch.equal(before, torch.get_rng_state())


def test_its_choices_and_words_are_the_networks_own_whatever_it_read_before(folder):
    import torch
    import transformers

    from jugurk.adapters.text.language_model import LanguageModel

    model = LanguageModel(str(folder), "cpu", "float32")
    network = transformers.AutoModelForCausalLM.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    words = ["draw", "lay", "card", "pile"]
    chosen, generator = set(), np.random.default_rng(0)
    for start in ("You may lay a card", "You may lay the", "You may", "The pile", "You may lie"):
        texts = [f"{start} {word}" for word in words]
        tokens = torch.tensor([tokenizer.encode(start)])
        scores = network(tokens).logits[0, -1, [tokenizer.encode(each)[-1] for each in texts]]
        chosen.add(choice := model.choose(start, words, 0, generator))
        assert choice == scores.argmax()
        greedy = network.generate(tokens, max_new_tokens=3, do_sample=False)[0, tokens.shape[1] :]
        assert model.write(start, 3, generator, temperature=0).text == tokenizer.decode(greedy)
    assert len(chosen) > 1
    shares = (
        np.bincount([model.choose(start, words, 2, generator) for _ in range(300)], minlength=4)
        / 300
    )
    assert shares == pytest.approx((scores / 2).softmax(0).tolist(), abs=0.08)


def test_a_story_is_shortened_for_a_model_with_little_room_and_no_chat_template(tmp_path):
    name = f"local@{build(tmp_path, 640, None)},mode=score"
    match = play_match(name, name, jug.Rules(max_cards=1, cards=10, max_turns=14), games=2)
    assert 0 < match.counts["shortened_prompts"] < match.counts["questions"]


def test_sampling_is_what_the_settings_say_and_not_the_models_own(tmp_path):
    from jugurk.adapters.text.language_model import LanguageModel

    build(tmp_path, do_sample=True, top_p=0.01, min_p=0.9, min_new_tokens=1)
    model, generator = LanguageModel(str(tmp_path), "cpu", "float32"), np.random.default_rng(0)

    def first_tokens(draws, **sampling):
        return {model.write("You", 1, generator, 100.0, **sampling).text for _ in range(draws)}

    # transformers' own default would allow only the likeliest 50.
    assert len(first_tokens(120)) > 60
    assert len(first_tokens(20, top_k=2)) == 2
    assert len(first_tokens(5, top_p=1e-6)) == 1
    with pytest.raises(ValueError, match="takes no top_k"):
        agents.make(f"local@{tmp_path},mode=score,top_k=2", SHORT)


REFUSES = "{% if messages[0].role == 'system' %}{{ raise_exception('no system role') }}{% endif %}"


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        (REFUSES + TEMPLATE, "no system role"),
        ("{{ messages[-1].content }}", "leaves out a system message"),
        (
            "{% if 'Jug' in messages[-1].content %}{{ raise_exception('later') }}{% endif %}"
            + TEMPLATE,
            "later",
        ),
    ],
)
def test_a_chat_template_that_fails_is_an_error_and_not_a_loss(tmp_path, template, cause):
    name = f"local@{build(tmp_path, template=template)},system=Be bold."
    with pytest.raises(agents.ServiceError, match=cause):
        play_match(name, "random", SHORT, games=2, forfeit=True)


def test_thinking_that_the_template_opens_is_never_played(tmp_path, monkeypatch):
    import torch

    from jugurk.adapters.text import hugging_face

    opens = "{% if enable_thinking is not false %}<think>\n{% endif %}"
    name = f"local@{build(tmp_path, template=TEMPLATE + opens)}"
    model = hugging_face._loaded(str(tmp_path.resolve()), "cpu", "float32")

    def counts_if_it_writes(words, settings=""):
        def generate(given, **_):
            whole = torch.tensor([given[0].tolist() + model.encode(words)])
            return type("Output", (dict,), {"sequences": whole})()

        monkeypatch.setattr(model._network, "generate", generate)
        counts = play_match(name + settings, "random", jug.Rules(max_turns=1), games=2).counts
        return {kind for kind in ("cut_off", "unreadable") if counts[kind]}

    assert counts_if_it_writes("MOVE: accept") == {"cut_off"}
    assert counts_if_it_writes("MOVE: accept<end>") == {"unreadable"}
    assert counts_if_it_writes("MOVE: accept</think>Hm.<end>") == {"unreadable"}
    assert not counts_if_it_writes("Hm.</think>accept<end>")
    assert not counts_if_it_writes("MOVE: accept<end>", ",enable_thinking=False")
    scored = []
    monkeypatch.setattr(model, "choose", lambda text, *_: scored.append(text) or 0)
    counts_if_it_writes("", ",mode=score")
    assert scored[0].endswith("<think>\n</think>\n\nMOVE:")


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(agents.AgentError, match=r"cannot load .* as a causal language model"):
        agents.make(f"local@{tmp_path}", SHORT)
