"""Reinforcement learning: how to act from rewards."""

from __future__ import annotations

import math
import random
from dataclasses import KW_ONLY
from numbers import Integral
from typing import Any, Self

import numpy as np

from brisklearn._runtime.fitted import check_fitted
from brisklearn._runtime.memory import require_memory
from brisklearn._runtime.progress import progress_bar
from brisklearn._runtime.seeds import draw_seed
from brisklearn._runtime.traits import with_traits
from brisklearn._runtime.types import Array
from brisklearn._runtime.valid import (
    Count,
    Probability,
    Seed,
    Share,
    Verbose,
    check_integer,
    check_real,
)
from brisklearn.base import BaseEstimator

__all__ = ["QLearning"]

# Any power in (0.5, 1] converges; those near 1 take very long to forget early estimates.
_RATE_DECAY = 0.55
_ANSWERS = {
    "reset": ("state", "info"),
    "step": ("state", "reward", "terminated", "truncated", "info"),
}


def _values_of_space(env: Any, name: str) -> range:
    space: Any = getattr(env, name, None)
    # Gymnasium's MultiBinary has an n too, but its values are arrays.
    shape = getattr(space, "shape", ())
    if shape or not isinstance(getattr(space, "n", None), Integral):
        raise TypeError(
            f"env.{name} must be discrete, with its number of values in .n; got {space!r:.60}. "
            "Wrap the environment so that it numbers its states and actions."
        )
    start = int(getattr(space, "start", 0))
    return range(start, start + check_integer(f"env.{name}.n", space.n, 1))


def _position(state: Any, states: range) -> int:
    if not isinstance(state, (int, np.integer)) or int(state) not in states:
        raise ValueError(
            f"A state must be an integer from {states[0]} to {states[-1]}, got {state!r:.60}."
        )
    return int(state) - states.start


def _unpacked(answer: Any, method: str) -> Any:
    fields = _ANSWERS[method]
    if not isinstance(answer, (tuple, list)) or len(answer) != len(fields):
        raise TypeError(
            f"env.{method} must return ({', '.join(fields)}), as in Gymnasium; got {answer!r:.60}."
        )
    return answer


class _Agent:
    """A fit under way. Its tables are lists, which beat arrays at one value a time."""

    def __init__(self, model: QLearning, env: Any) -> None:
        self.model, self.env = model, env
        self.states = _values_of_space(env, "observation_space")
        self.actions = _values_of_space(env, "action_space")
        self.dice = random.Random(draw_seed(model.random_state))
        n_bytes = len(self.states) * (150.0 + 50 * len(self.actions))
        require_memory(n_bytes, "The table of action values", "Use fewer states or actions.")
        self.values = [[0.0] * len(self.actions) for _ in self.states]
        self.visits = [[0] * len(self.actions) for _ in self.states]

    def choose(self, state: int, epsilon: float) -> int:
        if self.dice.random() < epsilon:
            return self.dice.randrange(len(self.actions))
        values = self.values[state]
        best = max(values)
        # Before the first reward all actions tie, and always taking the first would get nowhere.
        return self.dice.choice([action for action, value in enumerate(values) if value == best])

    def play(self, start: Any, epsilon: float) -> float:
        """Learn from one episode, and return the sum of its rewards."""
        state = _position(_unpacked(start, "reset")[0], self.states)
        total = 0.0
        for _ in range(self.model.max_steps):
            action = self.choose(state, epsilon)
            answer = self.env.step(self.actions[action])
            seen, reward, terminated, truncated, _ = _unpacked(answer, "step")
            target = check_real("The reward from env.step", float(reward), -math.inf, ends="()")
            total += target
            # A time limit ends the episode but not the task: the next state keeps its worth.
            following = state if terminated else _position(seen, self.states)
            if not terminated:
                target += self.model.gamma * max(self.values[following])
            self.visits[state][action] += 1
            rate = self.model.learning_rate or self.visits[state][action] ** -_RATE_DECAY
            self.values[state][action] += rate * (target - self.values[state][action])
            if terminated or truncated:
                break
            state = following
        return total


class QLearning(BaseEstimator):
    """Watkins's Q-learning: a table of what each action is worth in each state.

    Parameters
    ----------
    n_episodes
        The number of episodes to learn from.
    gamma
        The discount: what a reward is worth if it comes one step later.
    learning_rate
        How far each step moves a value towards what was seen. With None it starts at 1, and falls
        with the visits to each state and action.
    epsilon
        The chance of a random action in the first episode.
    final_epsilon
        The chance of a random action in the last episode. It changes linearly on the way there.
    max_steps
        An episode is truncated after so many steps, if the environment has not ended it.
    random_state
        Seeds the exploration, and the environment through its first ``reset``.

    Attributes
    ----------
    q_values_ : ndarray of shape (n_states, n_actions)
        The discounted reward to expect from an action, if the best ones follow. 0 if never tried.
    policy_ : ndarray of shape (n_states,)
        The best action in each state; the first of those that tie.
    episode_rewards_ : ndarray of shape (n_episodes,)
        The sum of each episode's rewards, undiscounted and with exploration.

    Examples
    --------
    >>> from types import SimpleNamespace
    >>> class Levers:
    ...     observation_space, action_space = SimpleNamespace(n=1), SimpleNamespace(n=3)
    ...     def reset(self, seed=None):
    ...         return 0, {}
    ...     def step(self, action):
    ...         return 0, [1, 5, 2][action], True, False, {}
    >>> agent = QLearning(n_episodes=50, random_state=0).fit(Levers())
    >>> agent.act(0), agent.q_values_
    (1, array([[1., 5., 2.]]))
    """

    _: KW_ONLY
    n_episodes: Count = 5000
    gamma: Probability = 0.99
    learning_rate: Share | None = None
    epsilon: Probability = 1.0
    final_epsilon: Probability = 0.05
    max_steps: Count = 1000
    random_state: Seed = None
    verbose: Verbose = False

    _traits = with_traits(takes_table=False)

    def fit(self, env: Any) -> Self:
        """Learn from scratch by acting in an environment with Gymnasium's interface.

        It needs ``reset(seed=...)``, ``step(action)``, and a discrete ``observation_space`` and
        ``action_space``.
        """
        if not (hasattr(env, "reset") and hasattr(env, "step")):
            raise TypeError(f"env must be an environment, with reset and step; got {env!r:.60}.")
        agent, rewards = _Agent(self, env), []
        change, span = self.final_epsilon - self.epsilon, max(1, self.n_episodes - 1)
        with progress_bar(self.verbose, self.n_episodes, "QLearning", "episode") as bar:
            for episode in range(self.n_episodes):
                start = env.reset() if episode else env.reset(seed=agent.dice.getrandbits(32))
                rewards.append(agent.play(start, self.epsilon + change * episode / span))
                bar.update()
        self.q_values_: Array = np.array(agent.values)
        self.policy_: Array = self.q_values_.argmax(axis=1) + agent.actions.start
        self.episode_rewards_: Array = np.array(rewards)
        self._first_state = agent.states.start
        return self

    def act(self, state: int) -> int:
        """The best action in one state, ready for ``env.step``."""
        check_fitted(self)
        states = range(self._first_state, self._first_state + len(self.policy_))
        return int(self.policy_[_position(state, states)])
