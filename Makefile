# Each target installs what it needs first (scripts/setup). docs/testing.md describes them.
PYTHON ?= python3
JOBS ?= 2
export PYTHON
RUN = .venv/bin/python -m
QUICK = tests/runtime tests/interface/test_linking.py tests/interface/test_helpers.py tests/safety/test_misuse.py \
  tests/cuda/test_copies.py tests/cuda/test_streams.py tests/blas_mode/test_blas_mode_routing.py

.PHONY: demo quick test lint blat long soak docs setup-demo setup-test setup-long
.NOTPARALLEL:

demo: setup-demo
	@mkdir -p build
	flags=$$($(RUN) clublas flags) && gfortran -O2 examples/device_gemm.f $$flags -o build/device_gemm
	@$(RUN) clublas doctor | sed -n "s/^chosen *//p"
	build/device_gemm

quick: setup-test
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) pytest -n $(JOBS) $(QUICK)

test: lint
	$(RUN) blat --modes thunking --jobs $(JOBS)
	$(RUN) pytest -n $(JOBS)

lint: setup-test
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	find fortran_iface pybackend -name '*.[ch]' -exec clang-format-19 --dry-run --Werror {} +

blat: setup-test
	$(RUN) blat --jobs $(JOBS)

long: setup-long
	$(RUN) pytest -n $(JOBS) -m long

soak: setup-test
	$(RUN) pytest -m soak

docs: setup-demo
	.venv/bin/python scripts/routine_reference.py docs/routines.md

setup-demo setup-test setup-long:
	@sh scripts/setup $(@:setup-%=%)
