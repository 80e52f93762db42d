//! The agents and the judge behind Sayso's gate.
