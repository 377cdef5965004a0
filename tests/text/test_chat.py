"""`Chat`, and `chat@MODEL` against a server on this machine."""

import json
import logging
import pickle
import subprocess
import sys
import threading
import time
import traceback

import pytest
from chat_server import ChatServer, completion, offered, sensible

from jugurk import agents, explore
from jugurk.adapters import text
from jugurk.agents import AgentError, ServiceError
from jugurk.cli.main import main
from jugurk.envs import agurk, jug
from jugurk.evaluation import play_match, play_tournament

KEY = "sk-made-up-5f1c09ab77"
SHORT = jug.Rules(max_turns=4)


@pytest.fixture
def server(monkeypatch):
    with ChatServer() as running:
        monkeypatch.setenv("OPENAI_BASE_URL", running.url)
        monkeypatch.setenv("OPENAI_API_KEY", f" {KEY}\r\n")
        yield running


def test_one_reply_is_a_whole_lay():
    asked = []

    def dumps(messages):
        asked.append(messages)
        hand = messages[-1]["content"].partition("Your hand: ")[2].partition("\n")[0]
        return f"lay {hand} as A" if "lay CARD" in messages[-1]["content"] else "accept"

    player = text.Chat(dumps, system="Be bold.").fresh(jug.Rules())
    env = jug.env()
    env.reset(0)
    while env.agent_selection == "player_0":
        legal = tuple(env.observe("player_0")["action_mask"].nonzero()[0].tolist())
        env.step(player.choose(None, env.events("player_0"), legal))
    assert len(env.events("player_0")[-1].cards) == 5
    assert [[message["role"] for message in each] for each in asked] == [["system", "user"]]


def test_a_forced_move_costs_no_question():
    asked = []

    def counting(messages):
        asked.append(len(offered(messages[-1]["content"])))
        return sensible(messages)

    match = play_match(text.Chat(counting), "random", agurk.Rules(rounds=1), games=8)
    assert min(asked) > 1
    assert match.counts["questions"] == len(asked) < match.counts["moves"]


def test_failures_are_counted_beside_the_result():
    asked = []

    def mumbles(messages):
        asked.append(messages)
        return "hm \ud83d"

    lost = play_match(text.Chat(mumbles), "heuristic", SHORT, games=4)
    assert [message["role"] for message in asked[-1]] == ["user", "assistant", "user"]
    assert "it holds no move" in asked[-1][-1]["content"]
    assert lost.mean_return == -1
    assert [lost.counts[name] for name in ("forfeits", "retries", "unreadable")] == [4, 4, 8]
    saved = play_match(text.Chat(mumbles, illegal="random"), "heuristic", SHORT, games=4)
    assert saved.counts["forfeits"] == 0
    assert saved.counts["random_moves"] == saved.counts["questions"] > 0


@pytest.mark.parametrize("complete", [lambda _: 1 / 0, lambda _: None])
def test_a_broken_function_is_never_the_models_loss(complete):
    with pytest.raises(ServiceError, match=r"ZeroDivisionError|must be in words"):
        play_match(text.Chat(complete), "random", SHORT, games=2, forfeit=True)


def test_the_request_has_the_model_the_settings_and_the_key(server):
    play_match("chat@org/m:8b, temperature=0,max-tokens=50", "random", SHORT, games=2)
    request = server.requests[0]
    assert (request["path"], request["authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
    sent = [request[name] for name in ("model", "temperature", "max_tokens")]
    assert sent == ["org/m:8b", 0, 50]


def test_a_server_of_ones_own_needs_no_key(server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    assert play_match("chat@m", "random", SHORT, games=2).counts["retries"] == 0
    assert "temperature" not in server.requests[0]


def test_bad_settings_are_refused_before_any_request(server, monkeypatch):
    with pytest.raises(ValueError, match="did you mean 'temperature'"):
        agents.make("chat@m,temprature=1", SHORT)
    with pytest.raises(ValueError, match="'forfeit', 'random'"):
        agents.make("chat@m,illegal=ignore", SHORT)
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n{KEY}")
    with pytest.raises(AgentError, match="line break") as refusal:
        agents.make("chat@m", SHORT)
    assert KEY not in str(refusal.value)
    assert not server.requests


def test_several_games_are_played_at_once(server):
    together = threading.Barrier(4)

    def answer(request):
        if len(server.requests) <= 4:
            together.wait(20)
        return completion(sensible(request["messages"]))

    server.answer = answer
    play_match("chat@m,concurrency=4,max_retries=0", "random", SHORT, games=8)
    assert not together.broken


def test_the_client_repeats_a_request_that_failed(server):
    usual = server.answer
    server.answer = lambda request: (429, {}) if len(server.requests) < 3 else usual(request)
    match = play_match("chat@m,concurrency=1", "random", SHORT, games=2)
    assert (match.counts["retries"], match.counts["questions"]) == (0, len(server.requests) - 2)


FAILURES = {
    "401": lambda request: (401, {"error": {"message": f"bad {request['authorization']}"}}),
    "500": lambda request: (500, "x" * 440 + request["authorization"] * 9),
    "no chat completion": lambda request: (200, f"<html>{request['authorization']}</html>"),
    "overloaded": lambda request: (200, {"error": f"overloaded {request['authorization']}"}),
    "not a valid model": lambda request: (400, [{"error": {"message": "not a valid model"}}]),
    "Timeout": lambda _: time.sleep(1) or completion("accept"),
}


@pytest.mark.parametrize("cause", FAILURES)
def test_a_failed_server_is_an_error_that_does_not_hold_the_key(server, cause, caplog):
    server.answer = FAILURES[cause]
    caplog.set_level(logging.DEBUG, "openai")
    name = f"chat@m,max_retries=0,timeout={0.05 if cause == 'Timeout' else 20}"
    with pytest.raises(ServiceError, match=cause) as failure:
        play_match(name, "random", SHORT, games=2, forfeit=True)
    error = failure.value
    while error:
        assert KEY[:8] not in "".join(traceback.format_exception(error)) + caplog.text
        error = error.__context__


def test_an_empty_reply_is_the_models_own_and_its_reasoning_is_kept(server, tmp_path):
    server.answer = lambda _: completion(None, reasoning_content="I should accept")
    play_tournament(["chat@m", "random"], SHORT, games=2, out=tmp_path / "t", workers=1)
    replay = explore.Replay.load(min(tmp_path.glob("t/games/**/0.json")))
    assert replay.moves[-1].name == "forfeit"
    assert "I should accept" in json.dumps(replay.transcript)


def test_a_stopped_tournament_resumes_without_asking_again(server, tmp_path, capsys):
    def command(out, *more):
        arguments = "jug chat@m,concurrency=1,max_retries=0 heuristic --games 6"
        return main(
            [
                "tournament",
                *arguments.split(),
                "--rules.max-turns=4",
                "--workers=1",
                f"--out={out}",
                *more,
            ]
        )

    def echoes(request):
        return completion(f"{request['authorization']}\n{sensible(request['messages'])}")

    server.answer = echoes
    assert command(tmp_path / "whole") == 0
    whole = [request["messages"] for request in server.requests]
    server.requests.clear()
    server.answer = lambda request: (503, {}) if len(server.requests) > 9 else echoes(request)
    assert command(tmp_path / "cut") == 2
    saved = [json.loads(path.read_text()) for path in tmp_path.glob("cut/**/*.transcript.json")]
    paid = sum("messages" in entry for each in saved for entry in each["entries"])
    server.requests.clear()
    server.answer = echoes
    assert command(tmp_path / "cut", "--resume") == 0
    assert paid > 0
    assert [request["messages"] for request in server.requests] == whole[paid:]
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    written = b"".join(path.read_bytes() for path in files) + str(capsys.readouterr()).encode()
    assert b"Bearer [key]" in written
    assert KEY.encode() not in written + pickle.dumps(text.chat(SHORT, 0, "m"))


@pytest.mark.slow
def test_the_text_adapter_loads_without_any_extra(server):
    script = """
import sys
sys.modules.update(openai=None, transformers=None, pyspiel=None)
from jugurk import agents
from jugurk.adapters import text
from jugurk.envs import jug
for name in "chat@m", "local@m":
    try:
        agents.make(name, jug.Rules())
    except ImportError as error:
        print(error)
"""
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "'jugurk[chat]'" in said
    assert "'jugurk[transformers]'" in said
