"""OpenSpiel's algorithms run unchanged, policies cross both ways, and its solver checks ours."""

import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy, rl_agent_policy, rl_environment
from open_spiel.python.algorithms import cfr, exploitability, ismcts, mcts, outcome_sampling_mccfr

from jugurk import agents
from jugurk.adapters import openspiel
from jugurk.envs import agurk, jug
from jugurk.evaluation import exact_best_response, play_match, play_tournament
from jugurk.evaluation.agurk import exact

TINY = jug.Rules(cards=1, ranks=2, suits=2, max_draws=1, max_turns=1)
SHORT = [jug.Rules(max_turns=4), agurk.Rules(players=3, cards=4, rounds=2)]


class Superstitious:
    """Its odds depend on every number in its history."""

    history = 12

    def __init__(self, rules, seed):
        self.mix = np.random.default_rng(0).random((self.history * 16, 69))

    def probabilities(self, observations, masks, histories):
        rows = histories.reshape(len(masks), -1)
        weights = masks * (1.1 + np.sin(rows @ self.mix[: rows.shape[1], : masks.shape[1]]))
        return weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("agent", "rules"),
    [
        ("random", jug.Rules(cards=1, ranks=2, suits=2, max_draws=0, max_turns=3)),
        ("random", jug.Rules(cards=1, ranks=2, suits=2, max_draws=1, max_turns=1, variant="hide")),
        (Superstitious, TINY),
    ],
)
def test_its_exploitability_is_our_exact_best_response_in_jug(agent, rules):
    theirs = exploitability.exploitability(openspiel.game(rules), openspiel.to_policy(agent, rules))
    assert theirs > 0.01
    assert theirs == pytest.approx(exact_best_response(agent, rules).gain, abs=1e-6)


@pytest.mark.parametrize(("agent", "options"), [("trained", {}), ("random", {"reward": "points"})])
def test_its_exploitability_is_our_exact_best_response_in_agurk(agent, options):
    rules = agurk.Rules(players=2, cards=3, rounds=1, **options)
    game, deck = openspiel.game(rules, ranks=3), jug.Rules(ranks=3).deck()
    theirs = exploitability.exploitability(game, openspiel.to_policy(agent, rules))
    assert theirs > 0.001
    assert theirs == pytest.approx(
        exact.solve(agents.make(agent, rules), rules, deck=deck).gain, abs=1e-6
    )


@pytest.fixture(scope="module")
def solved():
    solver = cfr.CFRPlusSolver(openspiel.game(TINY))
    for _ in range(12):
        solver.evaluate_and_update_policy()
    return solver.average_policy()


def test_cfr_plus_converges_and_our_solver_judges_its_policy_alike(solved):
    theirs = exploitability.exploitability(solved.game, solved)
    assert 0 < theirs < 0.05 < exact_best_response("random", TINY).gain
    for table in (solved, policy.python_policy_to_pyspiel_policy(solved)):
        ours = exact_best_response(openspiel.from_policy(table), TINY).gain
        assert ours == pytest.approx(theirs, abs=1e-6)


@pytest.mark.slow
def test_a_policy_from_there_enters_a_tournament_in_workers(solved):
    untabled = openspiel.from_policy(policy.UniformRandomPolicy(solved.game), "uniform")
    entrants = [openspiel.from_policy(solved), untabled]
    here, there = (play_tournament(entrants, TINY, games=600, workers=n) for n in (1, 2))
    assert here.results == there.results
    assert here.matrix()[0, 1] > 0.1


def test_a_policy_for_other_rules_is_refused(solved):
    with pytest.raises(agents.AgentError, match="the policy is for"):
        agents.make(openspiel.from_policy(solved), jug.Rules())
    with pytest.raises(ValueError, match="none of jugurk's games"):
        openspiel.from_policy(policy.UniformRandomPolicy(pyspiel.load_game("kuhn_poker")))
    with pytest.raises(agents.AgentError, match="is a player"):
        openspiel.to_policy(openspiel.from_policy(Greedy("heuristic", jug.Rules())), jug.Rules())


class Greedy:
    """An agent's likeliest move, as OpenSpiel's policy and as our own."""

    def __init__(self, agent, rules):
        self.theirs, self.ours = openspiel.to_policy(agent, rules), agents.make(agent, rules)

    def action_probabilities(self, state):
        chances = self.theirs.action_probabilities(state)
        return {max(chances, key=chances.get): 1.0}

    def own(self, rules, seed):
        def probabilities(observations, masks):
            return np.eye(masks.shape[1])[self.ours.probabilities(observations, masks).argmax(1)]

        return type("Own", (), {"probabilities": staticmethod(probabilities)})()


@pytest.mark.parametrize(
    "rules", [*SHORT, jug.Rules(players=3, variant="hide", max_turns=20), agurk.Rules(limit=14)]
)
def test_an_agent_that_crosses_over_and_back_plays_the_same_games(rules):
    greedy = Greedy("heuristic", rules)
    back, own = (
        play_match(each, "random", rules, games=6)
        for each in (openspiel.from_policy(greedy), greedy.own)
    )
    assert (back.mean_return, back.mean_length) == (own.mean_return, own.mean_length)
    assert back.behaviour == own.behaviour


def test_agurks_suits_do_not_reach_a_reader_of_the_history():
    rules = agurk.Rules(players=2, cards=3, rounds=1)
    game, reader = openspiel.game(rules), openspiel.to_policy(Superstitious, rules)
    # The second seat's five is the deck's first in one game, and its third in the other.
    one, other = (game.state_after([*hand, 3, 4, 5, 0]) for hand in ([0, 1, 2], [0, 3, 3]))
    assert reader.action_probabilities(one) == reader.action_probabilities(other)


def test_outcome_sampling_mccfr_learns(monkeypatch):
    monkeypatch.setattr(np.random, "choice", np.random.default_rng(0).choice)
    solver = outcome_sampling_mccfr.OutcomeSamplingSolver(openspiel.game(TINY))
    for _ in range(5):
        solver.iteration()
    early = exact_best_response(openspiel.from_policy(solver.average_policy()), TINY).gain
    for _ in range(1500):
        solver.iteration()
    late = exact_best_response(openspiel.from_policy(solver.average_policy()), TINY).gain
    assert late < 0.25 < early


def test_is_mcts_finds_the_call_that_saves_the_game():
    game, chance = openspiel.game(jug.Rules(max_turns=3)), np.random.RandomState(0)
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, chance), 1, 30, random_state=chance)
    bot.set_resampler(lambda state, seat: state.resample_from_infostate(seat, chance.random))
    assert bot.step(game.state_after([*range(11), *range(5), 52, 53])) == 68


@pytest.mark.parametrize("rules", SHORT)
def test_is_mcts_plays_our_matches(rules):
    bot = ismcts.ISMCTSBot(openspiel.game(rules), mcts.RandomRolloutEvaluator(), 1, 3)
    assert play_match(openspiel.from_policy(bot), "random", rules, games=2).counts["forfeits"] == 0


@pytest.mark.slow
@pytest.mark.parametrize("rules", SHORT)
def test_pytorch_nfsp(rules):
    from open_spiel.python.pytorch import nfsp

    game = openspiel.game(rules, history=4)
    env = rl_environment.Environment(game)
    sizes = game.information_state_tensor_size(), game.num_distinct_actions(), [16]
    small = {"batch_size": 4, "min_buffer_size_to_learn": 4, "learn_every": 4}
    learners = [
        nfsp.NFSP(seat, *sizes, reservoir_buffer_capacity=50, anticipatory_param=0.5, **small)
        for seat in range(rules.players)
    ]
    for _ in range(20):
        step = env.reset()
        while not step.last():
            step = env.step([learners[step.current_player()].step(step).action])
        for learner in learners:
            learner.step(step)
    assert any(np.isfinite(loss) for learner in learners for loss in learner.loss if loss)
    joint = rl_agent_policy.JointRLAgentPolicy(game, dict(enumerate(learners)), False)
    state = game.new_initial_state()
    while state.is_chance_node():
        state.apply_action(state.chance_outcomes()[-1][0])
    legal, seat = state.legal_actions(), state.current_player()
    seen, mask = state.node.observe(seat)
    agent = agents.make(openspiel.from_policy(joint), rules)
    ours = agent.probabilities(seen, mask, state.node.history(seat, agent.history)[None])[0, legal]
    theirs = np.array([joint.action_probabilities(state)[action] for action in legal])
    assert ours == pytest.approx(theirs / theirs.sum(), abs=1e-6)


@pytest.mark.slow
def test_pytorch_deep_cfr():
    from open_spiel.python.pytorch import deep_cfr

    solver = deep_cfr.DeepCFRSolver(
        openspiel.game(TINY),
        (8,),
        (8,),
        num_iterations=2,
        num_traversals=3,
        memory_capacity=200,
        batch_size_advantage=4,
        batch_size_strategy=4,
    )
    assert np.isfinite(solver.solve()[2])
    table = policy.tabular_policy_from_callable(openspiel.game(TINY), solver.action_probabilities)
    table.action_probability_array /= table.action_probability_array.sum(axis=1, keepdims=True)
    theirs = exploitability.exploitability(table.game, table)
    ours = exact_best_response(openspiel.from_policy(solver), TINY).gain
    assert ours == pytest.approx(theirs, abs=1e-6)
