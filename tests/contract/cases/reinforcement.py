from dataclasses import dataclass
from types import SimpleNamespace

from brisklearn.reinforcement import QLearning
from contract.case import Case


@dataclass
class Levers:
    observation_space = SimpleNamespace(n=2)
    action_space = SimpleNamespace(n=3)

    def reset(self, seed=None):
        return 0, {}

    def step(self, action):
        return action % 2, action, action == 2, False, {}


CASES = [
    Case(
        QLearning(n_episodes=20, max_steps=10),
        data=lambda: (Levers(),),
        use=lambda agent, env: (agent.act(0), agent.act(1)),
    )
]
