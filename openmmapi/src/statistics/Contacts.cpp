#include "StatisticsQueries.h"
#include "analyzer/AnalyzerContext.h"
#include "contexts/ContextObserver.h"
#include "openmmdensity/Analyzer.h"
#include "openmmdensity/Interrupt.h"
#include <algorithm>
#include <numeric>

namespace DensityPlugin {

namespace {

/** Codes in ascending order, each with its number of frames. */
using Tally = std::vector<std::pair<uint64_t, int64_t>>;

template <class Visit>
void forEachFrameOf(const Contact& contact, Visit&& visit) {
    for (uint64_t frames = contact.frames; frames != 0; frames &= frames - 1)
        visit(__builtin_ctzll(frames));
}

// The functions below take the contacts of one block of frames, in ascending order.

// The systems of a batch often have groups of their own, which ascend, and so leave the start of the tally alone.
void addToTally(Tally& tally, const std::vector<Contact>& block) {
    if (block.empty())
        return;
    const auto first = std::lower_bound(tally.begin(), tally.end(), Tally::value_type(block.front().code, 0));
    const Tally rest(first, tally.end());
    tally.erase(first, tally.end());
    if (tally.empty())
        tally.reserve(std::max(rest.size(), block.size()));
    auto old = rest.begin();
    for (const Contact& contact : block) {
        while (old != rest.end() && old->first < contact.code)
            tally.push_back(*old++);
        const int64_t earlier = old != rest.end() && old->first == contact.code ? (old++)->second : 0;
        tally.emplace_back(contact.code, earlier + __builtin_popcountll(contact.frames));
    }
    tally.insert(tally.end(), old, rest.end());
}

void appendNativeFractions(const std::vector<Contact>& block, int numFrames, const std::vector<uint64_t>& native,
                           std::vector<double>& fractions) {
    std::vector<int64_t> counts(numFrames);
    for (const Contact& contact : block)
        if (std::binary_search(native.begin(), native.end(), contact.code))
            forEachFrameOf(contact, [&](int frame) { counts[frame]++; });
    for (const int64_t count : counts)
        fractions.push_back(static_cast<double>(count) / static_cast<double>(native.size()));
}

void appendFrames(const std::vector<Contact>& block, int numFrames, Contacts& contacts) {
    std::vector<int64_t> places(numFrames + 1);
    places[0] = contacts.frameOffsets.back();
    for (const Contact& contact : block)
        forEachFrameOf(contact, [&](int frame) { places[frame + 1]++; });
    std::partial_sum(places.begin(), places.end(), places.begin());
    contacts.frameOffsets.insert(contacts.frameOffsets.end(), places.begin() + 1, places.end());
    contacts.framePairs.resize(places.back());
    for (const Contact& contact : block)
        forEachFrameOf(contact, [&](int frame) {
            contacts.framePairs[places[frame]++] = ContactSettings::decodePair(contact.code);
        });
}

class ContactQueries : public StatisticsQueries<CalcContactsKernel, ContactOptions> {
public:
    using StatisticsQueries::StatisticsQueries;

    Contacts compute(const Input& input, const ContactOptions& wanted) {
        configure(input, wanted, [](const ContactOptions& o) { return std::tie(o.cutoff, o.selection, o.native); });
        Contacts contacts;
        contacts.frameOffsets.resize(wanted.byFrame ? 1 : 0);
        Tally tally;
        kernel->open(input);
        for (int64_t first = 0; first < input.getNumSystems(); first += Contact::MOST_FRAMES) {
            InterruptScope::check();
            const auto size = static_cast<int>(std::min<int64_t>(Contact::MOST_FRAMES, input.getNumSystems() - first));
            std::vector<Contact> block = kernel->findContacts(input, first, size);
            std::sort(block.begin(), block.end(), [](const Contact& a, const Contact& b) { return a.code < b.code; });
            addToTally(tally, block);
            if (!settings->native.empty())
                appendNativeFractions(block, size, settings->native, contacts.nativeFractions);
            if (wanted.byFrame)
                appendFrames(block, size, contacts);
        }
        for (const auto& [code, count] : tally) {
            contacts.pairs.push_back(ContactSettings::decodePair(code));
            contacts.counts.push_back(count);
        }
        return contacts;
    }
};

} // namespace

Contacts Analyzer::contacts(const Frames& frames, const ContactOptions& options) {
    const Input input(frames);
    const auto lock = context->lock();
    return queries->get<ContactQueries>().compute(input, options);
}

Contacts PairStatistics::contacts(OpenMM::Context& context, const ContactOptions& options) const {
    ContextObserver& observer = ContextObserver::of(context, identity);
    return observer.get<ContactQueries>().compute(observer.getInput(periodic), options);
}

} // namespace DensityPlugin
