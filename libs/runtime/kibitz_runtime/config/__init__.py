"""The operator's configuration: the environment, and a YAML file."""

from kibitz_runtime.config.environment import Environment
from kibitz_runtime.config.loading import load_config, load_environment
from kibitz_runtime.config.schema import Config

__all__ = ["Config", "Environment", "load_config", "load_environment"]
