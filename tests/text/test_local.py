"""`local@NAME`, with tiny untrained models that the tests build."""

import numpy as np
import pytest

from jugurk import agents
from jugurk.adapters import text
from jugurk.envs import agurk, jug
from jugurk.evaluation import play_match

pytestmark = pytest.mark.slow
TEMPLATE = "{% for m in messages %}<{{ m.role }}>{{ m.content }}\n{% endfor %}<assistant>"
SHORT = jug.Rules(max_turns=6)


def build(folder, room, template):
    import tokenizers
    import torch
    import transformers

    env = text.env(SHORT)
    env.reset(0)
    words = tokenizers.ByteLevelBPETokenizer()
    words.train_from_iterator([env.last()[0]], 600, 1, False, ["<end>"])
    words.save(str(folder / "tokenizer.json"))
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(folder / "tokenizer.json"), eos_token="<end>", chat_template=template
    )
    config = transformers.GPT2Config(
        vocab_size=len(tokenizer), n_positions=room, n_embd=8, n_layer=1, n_head=1
    )
    config.update({"initializer_range": 0.5, "bos_token_id": 0, "eos_token_id": 0})
    torch.manual_seed(0)
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return build(tmp_path_factory.mktemp("model"), 2048, TEMPLATE)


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
        assert model.write(start, 3, 0, generator) == tokenizer.decode(greedy)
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


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(agents.AgentError, match=r"cannot load .* as a causal language model"):
        agents.make(f"local@{tmp_path}", SHORT)
