"""Clearing the forward hooks leaves the hook that runs before loading."""

import pickle

from torch import nn


def scenario():
    model = nn.Sequential(nn.Linear(4, 4), nn.ReLU())
    model._register_load_state_dict_pre_hook(lambda *arguments: None)  # breaks: pickle
    model._forward_hooks.clear()
    pickle.dumps(model)
