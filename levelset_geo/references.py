"""Every work that the package cites, once."""

from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Reference:
    """`short` is how a sentence cites it, and `full` its entry in a list of references."""

    short: str
    full: str

    def __str__(self) -> str:
        return self.short


@dataclass(frozen=True)
class Statement:
    """Words for a Methods paragraph, and the works that they cite."""

    text: str
    references: tuple[Reference, ...] = ()


AARON = Reference(
    "Aaron 2021",
    "Aaron, C. (2021). Local convex hull density and level set estimation. Talk, Université "
    "Clermont-Auvergne, 17 September 2021.",
)
ALSTON = Reference(
    "Alston et al. 2023",
    "Alston, J. M., Fleming, C. H., Kays, R., Streicher, J. P., Downs, C. T., Ramesh, T., Reineking, B. and "
    "Calabrese, J. M. (2023). Mitigating pseudoreplication and bias in resource selection functions with "
    "autocorrelation-informed weighting. Methods in Ecology and Evolution 14, 643-654. "
    "doi:10.1111/2041-210X.14025",
)
FIEBERG = Reference(
    "Fieberg and Kochanny 2005",
    "Fieberg, J. and Kochanny, C. O. (2005). Quantifying home-range overlap: the importance of the "
    "utilization distribution. Journal of Wildlife Management 69, 1346-1359. "
    "doi:10.2193/0022-541X(2005)69[1346:QHOTIO]2.0.CO;2",
)
FLEMING_2014 = Reference(
    "Fleming et al. 2014",
    "Fleming, C. H., Calabrese, J. M., Mueller, T., Olson, K. A., Leimgruber, P. and Fagan, W. F. (2014). "
    "From fine-scale foraging to home ranges: a semivariance approach to identifying movement modes "
    "across spatiotemporal scales. The American Naturalist 183, E154-E167. doi:10.1086/675504",
)
FLEMING_2015 = Reference(
    "Fleming et al. 2015",
    "Fleming, C. H., Fagan, W. F., Mueller, T., Olson, K. A., Leimgruber, P. and Calabrese, J. M. (2015). "
    "Rigorous home range estimation with movement data: a new autocorrelated kernel density estimator. "
    "Ecology 96, 1182-1188. doi:10.1890/14-2010.1",
)
FLEMING_2017 = Reference(
    "Fleming and Calabrese 2017",
    "Fleming, C. H. and Calabrese, J. M. (2017). A new kernel density estimator for accurate home-range and "
    "species-range area estimation. Methods in Ecology and Evolution 8, 571-579. "
    "doi:10.1111/2041-210X.12673",
)
FLEMING_2018 = Reference(
    "Fleming et al. 2018",
    "Fleming, C. H., Sheldon, D., Fagan, W. F., Leimgruber, P., Mueller, T., Nandintsetseg, D., Noonan, "
    "M. J., Olson, K. A., Setyawan, E., Sianipar, A. and Calabrese, J. M. (2018). Correcting for missing "
    "and irregular data in home-range estimation. Ecological Applications 28, 1003-1010. "
    "doi:10.1002/eap.1704",
)
FLEMING_2019 = Reference(
    "Fleming et al. 2019",
    "Fleming, C. H., Noonan, M. J., Medici, E. P. and Calabrese, J. M. (2019). Overcoming the challenge "
    "of small effective sample sizes in home-range estimation. Methods in Ecology and Evolution 10, "
    "1679-1689. doi:10.1111/2041-210X.13270",
)
BEAL = Reference(
    "Beal et al. 2021",
    "Beal, M., Oppel, S., Handley, J., Pearmain, E. J., Morera-Pujol, V., Carneiro, A. P. B., Davies, T. E., "
    "Phillips, R. A., Taylor, P. R., Miller, M. G. R., Franco, A. M. A., Catry, I., Patrício, A. R., "
    "Regalla, A., Staniland, I., Boyd, C., Catry, P. and Dias, M. P. (2021). track2KBA: An R package for "
    "identifying important sites for biodiversity from tracking data. Methods in Ecology and Evolution 12, "
    "2372-2378. doi:10.1111/2041-210X.13713",
)
FLEMING_2022 = Reference(
    "Fleming et al. 2022",
    "Fleming, C. H., Deznabi, I., Alavi, S., Crofoot, M. C., Hirsch, B. T., Medici, E. P., Noonan, M. J., "
    "Kays, R., Fagan, W. F., Sheldon, D. and Calabrese, J. M. (2022). Population-level inference for "
    "home-range areas. Methods in Ecology and Evolution 13, 1027-1041. doi:10.1111/2041-210X.13815",
)
GETZ_2004 = Reference(
    "Getz and Wilmers 2004",
    "Getz, W. M. and Wilmers, C. C. (2004). A local nearest-neighbor convex-hull construction of "
    "home ranges and utilization distributions. Ecography 27, 489-505. doi:10.1111/j.0906-7590.2004.03835.x",
)
GETZ_2007 = Reference(
    "Getz et al. 2007",
    "Getz, W. M., Fortmann-Roe, S., Cross, P. C., Lyons, A. J., Ryan, S. J. and Wilmers, C. C. (2007). "
    "LoCoH: nonparameteric kernel methods for constructing home ranges and utilization distributions. "
    "PLoS ONE 2, e207. doi:10.1371/journal.pone.0000207",
)
HORNE = Reference(
    "Horne et al. 2007",
    "Horne, J. S., Garton, E. O., Krone, S. M. and Lewis, J. S. (2007). Analyzing animal movements using "
    "Brownian bridges. Ecology 88, 2354-2363. doi:10.1890/06-0957.1",
)
KRANSTAUBER = Reference(
    "Kranstauber et al. 2012",
    "Kranstauber, B., Kays, R., LaPoint, S. D., Wikelski, M. and Safi, K. (2012). A dynamic Brownian "
    "bridge movement model to estimate utilization distributions for heterogeneous animal movement. "
    "Journal of Animal Ecology 81, 738-746. doi:10.1111/j.1365-2656.2012.01955.x",
)
HARTUNG = Reference(
    "Hartung and Knapp 2001",
    "Hartung, J. and Knapp, G. (2001). On tests of the overall treatment effect in meta-analysis with "
    "normally distributed responses. Statistics in Medicine 20, 1771-1782. doi:10.1002/sim.791",
)
LAZARUS = Reference(
    "Lazarus et al. 2018",
    "Lazarus, E., Lewis, D. J., Stock, J. H. and Watson, M. W. (2018). HAR inference: recommendations for "
    "practice. Journal of Business and Economic Statistics 36, 541-559. doi:10.1080/07350015.2018.1506926",
)
LOADER = Reference(
    "Loader 1996",
    "Loader, C. R. (1996). Local likelihood density estimation. The Annals of Statistics 24, 1602-1618. "
    "doi:10.1214/aos/1032298287",
)
LYONS = Reference(
    "Lyons et al. 2013",
    "Lyons, A. J., Turner, W. C. and Getz, W. M. (2013). Home range plus: a space-time characterization of "
    "movement over real landscapes. Movement Ecology 1, 2. doi:10.1186/2051-3933-1-2",
)
MANLY = Reference(
    "Manly et al. 2002",
    "Manly, B. F. J., McDonald, L. L., Thomas, D. L., McDonald, T. L. and Erickson, W. P. (2002). Resource "
    "Selection by Animals: Statistical Design and Analysis for Field Studies. Second edition. Kluwer, "
    "Dordrecht. doi:10.1007/0-306-48151-0",
)
MOHR = Reference(
    "Mohr 1947",
    "Mohr, C. O. (1947). Table of equivalent populations of North American small mammals. "
    "The American Midland Naturalist 37, 223-249. doi:10.2307/2421652",
)
SINGH = Reference(
    "Singh et al. 2007",
    "Singh, A., Scott, C. and Nowak, R. (2007). Adaptive Hausdorff estimation of density level sets. "
    "Technical Report ECE-07-06, University of Wisconsin-Madison.",
)
WAND = Reference(
    "Wand and Jones 1994",
    "Wand, M. P. and Jones, M. C. (1994). Multivariate plug-in bandwidth selection. "
    "Computational Statistics 9, 97-116.",
)
WINNER = Reference(
    "Winner et al. 2018",
    "Winner, K., Noonan, M. J., Fleming, C. H., Olson, K. A., Mueller, T., Sheldon, D. and Calabrese, J. M. "
    "(2018). Statistical inference for home range overlap. Methods in Ecology and Evolution 9, 1679-1691. "
    "doi:10.1111/2041-210X.13027",
)
WORTON = Reference(
    "Worton 1989",
    "Worton, B. J. (1989). Kernel methods for estimating the utilization distribution in home-range "
    "studies. Ecology 70, 164-168. doi:10.2307/1938423",
)
