"""A function for each op. Each checks its plain arguments and hands its arrays on."""
