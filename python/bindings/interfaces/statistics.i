WITHOUT_GIL(rdf)
WITHOUT_GIL(contacts)
WITHOUT_GIL(hydrogenBonds)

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
