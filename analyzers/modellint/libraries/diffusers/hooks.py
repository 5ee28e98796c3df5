"""`apply_forward_hook` only runs accelerate's offloading hook, where a pipeline has set one."""

from modellint.interpreter.described import REPLACED, alias, passes_through

HOOKED = "diffusers.apply_forward_hook"
alias(r"diffusers\.[\w.]+\.apply_forward_hook", HOOKED)
REPLACED.add(HOOKED)
passes_through(HOOKED)
