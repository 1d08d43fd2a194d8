import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Discrete, MultiBinary

from brisklearn.reinforcement import QLearning


class Scripted:
    """One state and one action, whose every step gives the same answer."""

    def __init__(self, *answer, states=None, actions=None):
        self.answer = answer
        self.observation_space = Discrete(1) if states is None else states
        self.action_space = Discrete(1) if actions is None else actions
        self.taken = []

    def reset(self, seed=None):
        return self.observation_space.start, {}

    def step(self, action):
        self.taken.append(action)
        return self.answer


def model_of(env):
    """The exact chances of going on to each state, and the expected rewards."""
    n_states, n_actions = env.observation_space.n, env.action_space.n
    onward, rewards = np.zeros((n_states, n_actions, n_states)), np.zeros((n_states, n_actions))
    for state, action in np.ndindex(rewards.shape):
        for chance, following, reward, terminated in env.unwrapped.P[state][action]:
            onward[state, action, following] += chance * (not terminated)
            rewards[state, action] += chance * reward
    return onward, rewards


def optimal_values(env, gamma):
    onward, rewards = model_of(env)
    values = np.zeros_like(rewards)
    for _ in range(2000):
        values = rewards + gamma * onward @ values.max(axis=1)
    return values


def worth_at_start(env, policy, gamma):
    onward, rewards = (part[np.arange(len(policy)), policy] for part in model_of(env))
    return np.linalg.solve(np.eye(len(policy)) - gamma * onward, rewards)[0]


@pytest.mark.parametrize(
    ("terminated", "truncated", "worth"),
    [(True, False, 1), (True, True, 1), (False, True, 2), (False, False, 2)],
)
def test_truncation_is_not_termination(terminated, truncated, worth):
    env = Scripted(0, 1, terminated, truncated, {})
    agent = QLearning(n_episodes=60, gamma=0.5, learning_rate=1, max_steps=3).fit(env)
    assert agent.q_values_[0, 0] == pytest.approx(worth)
    assert set(agent.episode_rewards_) == {1 if terminated or truncated else 3}


def test_values_reach_those_of_value_iteration():
    env = gymnasium.make("FrozenLake-v1", is_slippery=False)
    agent = QLearning(n_episodes=3000, gamma=0.9, learning_rate=1, final_epsilon=1, random_state=0)
    np.testing.assert_allclose(agent.fit(env).q_values_, optimal_values(env, 0.9))


def test_cliff_walking_takes_the_optimal_path():
    env = gymnasium.make("CliffWalking-v1")
    agent = QLearning(n_episodes=500, max_steps=200, random_state=0).fit(env)
    state, _ = env.reset()
    for _ in range(13):
        state, reward, terminated, _, _ = env.step(agent.act(state))
        assert reward == -1
    assert terminated


def test_the_seed_reaches_the_environment():
    first, again, other = (
        QLearning(n_episodes=300, random_state=seed).fit(gymnasium.make("FrozenLake-v1")).q_values_
        for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert (first != other).any()


def test_spaces_may_start_anywhere():
    spaces = {"states": Discrete(2, start=5), "actions": Discrete(2, start=-1)}
    env = Scripted(6, 1, False, True, {}, **spaces)
    agent = QLearning(n_episodes=30, random_state=0).fit(env)
    assert set(env.taken) == {-1, 0}
    assert agent.act(5) == -1
    with pytest.raises(ValueError, match="from 5 to 6"):
        agent.act(0)


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (np.zeros((3, 2)), "reset and step"),
        (gymnasium.make("CartPole-v1"), "observation_space must be discrete"),
        (Scripted(actions=MultiBinary(2)), "action_space must be discrete"),
        (Scripted(0, 1, True, {}), "terminated, truncated"),
        (Scripted(-1, 1, False, False, {}), "from 0 to 0, got -1"),
        (Scripted(0, np.nan, True, False, {}), "reward"),
    ],
)
def test_bad_environments_are_refused(env, message):
    with pytest.raises((ValueError, TypeError), match=message):
        QLearning().fit(env)


@pytest.mark.parametrize(
    "name", ["n_episodes", "gamma", "learning_rate", "epsilon", "final_epsilon", "max_steps"]
)
def test_bad_parameters_are_refused(name):
    with pytest.raises(ValueError, match=name):
        QLearning(**{name: -1}).fit(Scripted())


@pytest.mark.reference
def test_frozen_lake_policy_is_near_the_optimum():
    env = gymnasium.make("FrozenLake-v1")
    optimum = optimal_values(env, 0.99)[0].max()
    assert optimum == pytest.approx(0.542, abs=5e-4)
    policies = [QLearning(random_state=seed).fit(env).policy_ for seed in range(7)]
    worths = [worth_at_start(env, policy, 0.99) for policy in policies]
    print("FrozenLake:", np.round(worths, 3))
    assert np.median(worths) > optimum - 0.05
