PYTHON ?= python3

.PHONY: services-up services-down

services-up:
	@$(PYTHON) -m scripts.servers up

services-down:
	@$(PYTHON) -m scripts.servers down
