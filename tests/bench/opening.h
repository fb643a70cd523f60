/* What a Python program that is not dedicated takes for each transaction, beside Python alone. */
#pragma once

void opening_measure(const char *parent, unsigned runs);
