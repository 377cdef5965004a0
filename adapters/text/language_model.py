"""A causal language model that continues a text, or chooses among given continuations."""

import inspect
import sys
from typing import Any

import numpy as np
import torch
import transformers
from scipy.special import softmax

from .player import Messages
from .reply import THINKING_CLOSES, THINKING_OPENS, Reply

_CONTEXT = 16


class LanguageModel:
    """It keeps its work on the last text, and begins where the next one differs from that."""

    def __init__(self, name: str, device: str, dtype: str) -> None:
        # Without an answer, transformers would ask whether to run a model's own code.
        safely = {"trust_remote_code": False}
        network: Any = transformers.AutoModelForCausalLM.from_pretrained(
            name, dtype=dtype, **safely
        )
        self._network = network.to(device).eval()
        self._tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name, **safely)
        config = network.config.get_text_config()
        self.context_size: int = getattr(config, "max_position_embeddings", None) or sys.maxsize
        """The most tokens that it can read."""
        self._end_tokens = _end_tokens(network, self._tokenizer)
        # A model's own config may ask for top_p, penalties or beams, which would apply unseen.
        network.generation_config = transformers.GenerationConfig(
            eos_token_id=self._end_tokens or None,
            pad_token_id=self._tokenizer.pad_token_id or self._tokenizer.eos_token_id,
        )
        # The marks around thinking may be special tokens too, and the reader needs them.
        self._hidden_tokens = {
            number
            for number, token in self._tokenizer.added_tokens_decoder.items()
            if token.special
            and not any(mark.match(token.content) for mark in (THINKING_OPENS, THINKING_CLOSES))
        }
        takes = inspect.signature(network.forward).parameters
        self._last_only = {"logits_to_keep": 1} if "logits_to_keep" in takes else {}
        # transformers has renamed this argument, and the field of the output.
        self._cache_name = "cache" if "cache" in takes else "past_key_values"
        self._cache: Any = None
        self._cached: list[int] = []

    def render(self, messages: Messages, **options: Any) -> str:
        """The text that the model's reply continues."""
        if not self._tokenizer.chat_template:
            return "".join(f"{message['content']}\n\n" for message in messages)
        options |= {"tokenize": False, "add_generation_prompt": True}
        return str(self._tokenizer.apply_chat_template(messages, **options))

    def encode(self, text: str) -> list[int]:
        is_plain = not self._tokenizer.chat_template
        return list(self._tokenizer.encode(text, add_special_tokens=is_plain, verbose=False))

    @torch.inference_mode()
    def write(
        self,
        text: str,
        most: int,
        generator: np.random.Generator,
        temperature: float = 1,
        top_p: float = 1,
        top_k: int = 0,
    ) -> Reply:
        """At most so many tokens, sampled by these settings and no others."""
        tokens, device = self.encode(text), self._network.device
        given = torch.tensor([tokens], device=device)
        sampling = {"temperature": temperature, "top_p": top_p, "top_k": top_k}
        sampling = sampling if temperature else {}
        if cache := self._cache_for(tokens):
            sampling[self._cache_name] = cache
        # The user's own random stream is left as it was.
        others = [] if device.type == "cpu" else [device]
        with torch.random.fork_rng(others, device_type=device.type):
            torch.manual_seed(int(generator.integers(2**63)))
            out = self._network.generate(
                given,
                attention_mask=torch.ones_like(given),
                max_new_tokens=most,
                do_sample=temperature > 0,
                return_dict_in_generate=True,
                **sampling,
            )
        written = out.sequences[0].tolist()
        self._keep(out, written)
        new = written[len(tokens) :]
        return Reply(
            self._tokenizer.decode([token for token in new if token not in self._hidden_tokens]),
            cut_off=new[-1] not in self._end_tokens,
            prompt_tokens=len(tokens),
            completion_tokens=len(new),
        )

    def choose(
        self, text: str, words: list[str], temperature: float, generator: np.random.Generator
    ) -> int:
        """Which of the words it writes next, if at each token it must keep to one of them.

        No word may be the start of another.
        """
        # A word's tokens depend on what stands just before it, and no further back.
        given, before = self.encode(text), text[-_CONTEXT:]
        known = len(self.encode(before))
        left = {at: self.encode(f"{before} {word}")[known:] for at, word in enumerate(words)}
        place = 0
        while len(left) > 1:
            if any(len(tokens) == place for tokens in left.values()):
                raise ValueError("the model's tokenizer cannot tell the moves apart")
            choices = sorted({tokens[place] for tokens in left.values()})
            if len(choices) > 1:
                scores = (
                    self._scores(given + next(iter(left.values()))[:place])[choices]
                    .double()
                    .numpy()
                )
                chosen = (
                    generator.choice(choices, p=softmax(scores / temperature))
                    if temperature
                    else choices[scores.argmax()]
                )
                left = {index: each for index, each in left.items() if each[place] == chosen}
            place += 1
        return next(iter(left))

    @torch.inference_mode()
    def _scores(self, tokens: list[int]) -> torch.Tensor:
        """The logits of the token that follows."""
        cache = self._cache_for(tokens)
        new = tokens[cache.get_seq_length() if cache else 0 :]
        given = torch.tensor([new], device=self._network.device)
        out = self._network(given, use_cache=True, **{self._cache_name: cache}, **self._last_only)
        self._keep(out, tokens)
        return torch.as_tensor(out.logits[0, -1]).cpu()

    def _cache_for(self, tokens: list[int]) -> Any:
        """It is forgotten until `_keep`, since an interrupted call leaves it half written."""
        cache, self._cache = self._cache, None
        pairs = zip(tokens[:-1], self._cached, strict=False)
        shared = int(np.argmin([*(one == other for one, other in pairs), False]))
        if cache is None or not shared:
            return None
        if surplus := len(self._cached) - shared:
            cache.crop(-surplus)
        return cache

    def _keep(self, out: Any, tokens: list[int]) -> None:
        """A sliding window or a recurrent state cannot be wound back, and so is not kept."""
        cache: Any = out.get(self._cache_name)
        if {type(layer) for layer in getattr(cache, "layers", ())} == {transformers.DynamicLayer}:
            self._cache, self._cached = cache, tokens[: cache.get_seq_length()]


def _end_tokens(network: Any, tokenizer: Any) -> list[int]:
    """Chat models often end a turn with one token and a text with another."""
    known = network.generation_config.eos_token_id
    ends = [*(known if isinstance(known, list) else [known]), tokenizer.eos_token_id]
    return [token for token in dict.fromkeys(ends) if token is not None]
