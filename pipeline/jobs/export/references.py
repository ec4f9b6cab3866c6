"""The works that a methods paragraph can cite."""

_VGG = (
    "K. Simonyan and A. Zisserman",
    "Very deep convolutional networks for large-scale image recognition",
    "ICLR (2015), arXiv:1409.1556",
)
REFERENCES = {
    "predictor-corrector": (
        "K. Diethelm, N. J. Ford and A. D. Freed",
        "A predictor-corrector approach for the numerical solution of fractional differential equations",
        "Nonlinear Dynamics 29, 3-22 (2002)",
    ),
    "exponents": (
        "G. Benettin, L. Galgani, A. Giorgilli and J.-M. Strelcyn",
        "Lyapunov characteristic exponents for smooth dynamical systems and for Hamiltonian systems",
        "Meccanica 15, 9-30 (1980)",
    ),
    "restart": (
        "M.-F. Danca and N. Kuznetsov",
        "Matlab code for Lyapunov exponents of fractional-order systems",
        "International Journal of Bifurcation and Chaos 28, 1850067 (2018)",
    ),
    "stability": (
        "D. Matignon",
        "Stability results for fractional differential equations with applications to control processing",
        "Computational Engineering in Systems Applications 2, 963-968 (1996)",
    ),
    "morse": (
        "J. M. Lilly and S. C. Olhede",
        "Generalized Morse wavelets as a superfamily of analytic wavelets",
        "IEEE Transactions on Signal Processing 60, 6036-6041 (2012)",
    ),
    "vit": (
        "A. Dosovitskiy et al.",
        "An image is worth 16x16 words: transformers for image recognition at scale",
        "ICLR (2021), arXiv:2010.11929",
    ),
    "densenet121": (
        "G. Huang et al.",
        "Densely connected convolutional networks",
        "CVPR (2017), arXiv:1608.06993",
    ),
    "vgg16": _VGG,
    "vgg19": _VGG,
    "inceptionv3": (
        "C. Szegedy et al.",
        "Rethinking the Inception architecture for computer vision",
        "CVPR (2016), arXiv:1512.00567",
    ),
    "mobilenetv2": (
        "M. Sandler et al.",
        "MobileNetV2: inverted residuals and linear bottlenecks",
        "CVPR (2018), arXiv:1801.04381",
    ),
    "xception": (
        "F. Chollet",
        "Xception: deep learning with depthwise separable convolutions",
        "CVPR (2017), arXiv:1610.02357",
    ),
    "random-forest": ("L. Breiman", "Random forests", "Machine Learning 45, 5-32 (2001)"),
    "extra-trees": (
        "P. Geurts, D. Ernst and L. Wehenkel",
        "Extremely randomized trees",
        "Machine Learning 63, 3-42 (2006)",
    ),
    "xgboost": ("T. Chen and C. Guestrin", "XGBoost: a scalable tree boosting system", "KDD, 785-794 (2016)"),
}


class Bibliography:
    """Numbers works in the order in which they are first cited."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[str, ...], int] = {}

    def cite(self, key: str) -> str:
        """A space and the number in brackets, or nothing if there is no such work."""
        if key not in REFERENCES:
            return ""
        return f" [{self._numbers.setdefault(REFERENCES[key], len(self._numbers) + 1)}]"

    def text(self) -> str:
        return "\n".join(f"[{number}] {', '.join(work)}." for work, number in self._numbers.items())
