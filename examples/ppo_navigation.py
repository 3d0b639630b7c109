"""Train Stable-Baselines3's PPO to walk to a point, and test it in apartments that it has not seen.

pip install '.[rl]' stable-baselines3 && python examples/ppo_navigation.py [STEPS]
"""

import sys

import gymnasium as gym
import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

import scenebench as sb


def make_env(scene):
    task = {"distance_m": (1, 8), "auto_stop": True, "max_steps": 120}
    env = gym.make("scenebench/Navigate-v0", scene=scene, size=(16, 12), depth=True, **task)

    def features(seen):  # how near each pixel is, and where the goal lies
        distance, angle = seen["goal"]
        goal = [min(distance, 5) / 2, 3 * np.cos(angle), 3 * np.sin(angle)]
        return np.float32([*np.exp(-seen["depth"][::2].ravel()), *goal])

    return gym.wrappers.TransformObservation(env, features, gym.spaces.Box(-3, 3, (99,)))


def episodes(policy, env, count):
    for seed in range(count):
        (seen, info), done = env.reset(seed=seed), False
        while not done:
            seen, _, ended, timed_out, info = env.step(policy(seen))
            done = ended or timed_out
        yield info["success"], info["spl"]


def main(steps=120_000, homes=8, unseen=5, tests=30, rooms=4):
    scenes = [sb.synth(f"homes/{n}", seed=n, rooms=rooms) for n in range(homes + unseen)]
    remaining = iter(scenes)
    training = make_vec_env(lambda: make_env(next(remaining)), homes, seed=0)
    model = PPO("MlpPolicy", training, 1e-3, 128, 256, gamma=0.97, ent_coef=0.01, seed=0)
    model.learn(steps)

    envs, dice = [make_env(scene) for scene in remaining], np.random.default_rng(0)
    policies = {"random": lambda _: dice.integers(3), "PPO": lambda seen: model.predict(seen)[0]}
    for name, policy in policies.items():
        results = [result for env in envs for result in episodes(policy, env, tests)]
        success, spl = np.mean(results, axis=0)
        print(f"{name}: success {success:.2f}, SPL {spl:.2f}, in {len(results)} episodes")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
