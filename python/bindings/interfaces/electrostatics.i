WITHOUT_GIL(computeEnergy)
WITHOUT_GIL(sampleSites)
WITHOUT_GIL(samplePotentialMap)
WITHOUT_GIL(computeMaps)
WITHOUT_GIL(computeDepths)

CONVERTED(std::vector<int>)
CONVERTED(std::vector<std::array<int, 2>>)

%{
/** A PositionSource together with the Frames that it refers to. Python keeps the rest alive. */
struct Conformations {
    Conformations(Analyzer& analyzer, const Frames& given) : frames(given), source(analyzer, frames) {}
    Conformations(OpenMM::Context& context, bool periodic) : source(context, periodic) {}

    Frames frames;
    PositionSource source;
};
%}
%newobject ofFrames;
%newobject ofContext;
struct Conformations {
    ~Conformations();
    %extend {
        static Conformations* ofFrames(Analyzer& analyzer, const Frames& frames) {
            return new Conformations(analyzer, frames);
        }
        static Conformations* ofContext(OpenMM::Context& context, bool periodic) {
            return new Conformations(context, periodic);
        }
    }
};

class Electrostatics {
public:
    ~Electrostatics();
    %extend {
        // Without radii there is no dielectric.
        Electrostatics(const std::vector<double>& charges, double salt, double temperature, double spacing,
                       double padding, double tolerance, int maxIterations,
                       const std::optional<std::vector<double>>& radii, const std::optional<std::vector<int>>& solute,
                       bool isMolecular, double inside, double outside, double sigma, double exponent, double probe) {
            std::optional<Dielectric> dielectric;
            const auto surface = isMolecular ? Dielectric::Surface::Molecular : Dielectric::Surface::Gaussian;
            if (radii)
                dielectric = {*radii, solute, inside, outside, surface, sigma, exponent, probe};
            return new Electrostatics(dielectric, charges,
                                      {salt, temperature, spacing, padding, tolerance, maxIterations});
        }
        void computeEnergy(const Conformations& at, Results& results) const { $self->energy(at.source, results); }
        void sampleSites(const Conformations& at, const std::vector<OpenMM::Vec3>& points,
                         const std::vector<int>& atoms, const std::vector<std::array<int, 2>>& bonds,
                         const std::optional<std::vector<int>>& groups, const std::optional<std::vector<int>>& sources,
                         Results& results) const {
            $self->sample(at.source, {points, atoms, bonds, groups, sources}, results);
        }
        void samplePotentialMap(const Conformations& at, const Grid& grid, Results& results) const {
            $self->onGrid(at.source, grid, results);
        }
        void computeMaps(const Conformations& at, const Grid& grid, Results& results) const {
            $self->getMaps(at.source, grid, results);
        }
        void computeDepths(const Conformations& at, const std::vector<OpenMM::Vec3>& points, Results& results) const {
            $self->getDepths(at.source, points, results);
        }
    }
};
