"""Systems, solvers, Lyapunov exponents and regimes."""
