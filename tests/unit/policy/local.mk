POLICY_TESTS = tests/unit/policy/test_locks tests/unit/policy/test_rules tests/unit/policy/test_silence \
	tests/unit/policy/test_flow_plan tests/unit/policy/test_simulation
check_PROGRAMS += $(POLICY_TESTS)
TESTS += $(POLICY_TESTS)

tests_unit_policy_test_flow_plan_LDADD = libpolicy.a $(UNIT_LIBS)
tests_unit_policy_test_locks_SOURCES = tests/unit/policy/test_locks.c
tests_unit_policy_test_locks_LDADD = libpolicy.a $(UNIT_LIBS)
tests_unit_policy_test_rules_SOURCES = tests/unit/policy/test_rules.c
tests_unit_policy_test_rules_LDADD = libpolicy.a $(UNIT_LIBS)
tests_unit_policy_test_silence_LDADD = libpolicy.a $(UNIT_LIBS)
tests_unit_policy_test_simulation_SOURCES = tests/unit/policy/test_simulation.c
tests_unit_policy_test_simulation_LDADD = libpolicy.a $(UNIT_LIBS)
