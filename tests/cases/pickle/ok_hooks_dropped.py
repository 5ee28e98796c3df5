"""Each local hook is gone by the time the model is pickled."""

# passes: pickle
import pickle
from collections import OrderedDict

import torch
from torch import nn


def scenario():
    model = nn.Sequential(nn.Linear(4, 4), nn.ReLU(), nn.Linear(4, 2))
    with model[0].register_forward_hook(lambda layer, inputs, output: None):
        model(torch.randn(3, 4))
    model[1].register_forward_hook(lambda layer, inputs, output: None)
    model[1]._forward_hooks.clear()
    model[2].register_forward_pre_hook(lambda layer, inputs: None)
    model[2]._forward_pre_hooks = OrderedDict()
    pickle.dumps(model)
