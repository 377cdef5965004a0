"""An algorithm of your own: jugurk train agurk --algorithm examples.own_algorithm:QPG

This is the Q-based policy gradient (Srinivasan and others, 2018), with a bonus for entropy.
"""

import torch

from jugurk.training import Algorithm, lambda_returns


class QPG(Algorithm):
    defaults = {"bonus": 0.05}  # noqa: RUF012

    def __init__(self, setup):
        super().__init__(setup)
        self.policy, self.critic = setup.new_policy(), setup.new_critic()
        self.optimiser = setup.optimiser(torch.nn.ModuleList([self.policy, self.critic]))

    def learn(self, decisions, progress):
        rate = self.settings.scheduled("learning_rate", progress)

        # A position is worth the critic's value, plus its offset for the choice that is made.
        predicted = self.predict(self.critic, decisions)
        values = predicted[:, 0] + (predicted[:, 1:] * decisions.probabilities).sum(1)
        returns = lambda_returns(decisions, decisions.reward, values, self.settings.trace)

        for rows in self.minibatches(decisions.finished()):
            batch = decisions[rows]
            critic = self.outputs(self.critic, batch)
            offset = critic.logits[torch.arange(len(batch)), self.tensor(batch.choice)]
            error = (critic.value + offset - self.tensor(returns[rows])).square().mean()

            # Every choice is judged by the critic, and not only the one that was made.
            logs = self.outputs(self.policy, batch).logits.log_softmax(1)
            gain = (logs.exp() * critic.logits.detach()).sum(1).mean()
            entropy = -(logs.exp() * logs).sum(1).mean()
            self.optimiser.minimise(error - gain - self.options["bonus"] * entropy, rate)
        return {"loss/value": error.item(), "policy/entropy": entropy.item()}
