WITHOUT_GIL(rdf)
WITHOUT_GIL(contacts)
WITHOUT_GIL(hydrogenBonds)

class PairStatistics {
public:
    PairStatistics(bool periodic);
    %extend {
        void rdf(OpenMM::Context& context, const RdfOptions& options, Results& results) {
            giveStatistics(results, $self->rdf(context, options));
        }
        void contacts(OpenMM::Context& context, const ContactOptions& options, Results& results) {
            giveStatistics(results, $self->contacts(context, options));
        }
        void hydrogenBonds(OpenMM::Context& context, const HydrogenBondOptions& options, Results& results) {
            giveStatistics(results, $self->hydrogenBonds(context, options));
        }
    }
};

%extend Analyzer {
    void rdf(const Frames& frames, const RdfOptions& options, Results& results) {
        giveStatistics(results, $self->rdf(frames, options));
    }
    void contacts(const Frames& frames, const ContactOptions& options, Results& results) {
        giveStatistics(results, $self->contacts(frames, options));
    }
    void hydrogenBonds(const Frames& frames, const HydrogenBondOptions& options, Results& results) {
        $self->hydrogenBonds(frames, options, results);
    }
}
