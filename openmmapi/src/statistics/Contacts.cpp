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

Tally addToTally(const Tally& tally, const std::vector<Contact>& block) {
    Tally sum;
    sum.reserve(std::max(tally.size(), block.size()));
    auto old = tally.begin();
    for (const Contact& contact : block) {
        while (old != tally.end() && old->first < contact.code)
            sum.push_back(*old++);
        const int64_t earlier = old != tally.end() && old->first == contact.code ? (old++)->second : 0;
        sum.emplace_back(contact.code, earlier + __builtin_popcountll(contact.frames));
    }
    sum.insert(sum.end(), old, tally.end());
    return sum;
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
        for (int64_t first = 0; first < input.getNumFrames(); first += Contact::MOST_FRAMES) {
            InterruptScope::check();
            const auto size = static_cast<int>(std::min<int64_t>(Contact::MOST_FRAMES, input.getNumFrames() - first));
            std::vector<Contact> block = kernel->findContacts(input, first, size);
            std::sort(block.begin(), block.end(), [](const Contact& a, const Contact& b) { return a.code < b.code; });
            tally = addToTally(tally, block);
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
